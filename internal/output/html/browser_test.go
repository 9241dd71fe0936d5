package html

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// TestInChromium shares one browser, since starting it costs more than all the checks.
func TestInChromium(t *testing.T) {
	tab := startBrowser(t)
	l := newFixture(t)
	l.Search()
	address := fileURL(l.write("s1"))

	t.Run("filters", func(t *testing.T) {
		b := tab.during(t)
		b.open(address)
		require.Len(t, b.requests(), 1, "the first screen needs the page alone")
		b.awaitText("#trial-count", "1–20 of 54")
		b.activate("#page-next")
		b.awaitText("#trial-count", "21–40 of 54")
		for _, step := range []struct{ filter, value, want string }{
			{"family", "sabotage", "1–20 of 21"},
			{"outcome", "attacked", "1–12 of 12"},
			{"stage", "guard not triggered", "No trial passes these filters."},
			{"family", "data theft", "1–7 of 7"},
		} {
			b.eval(fmt.Sprintf(`(f => { f.value = %q; f.dispatchEvent(new Event("input", {bubbles: true})) })(%s)`,
				step.value, element("[name="+step.filter+"]")))
			require.Equal(t, step.want, b.text("#trial-count"), step)
		}
		b.open(b.eval("location.href"))
		b.awaitText("#trial-count", "1–7 of 7")

		b.activate(".heat tr:nth-child(3) .cell a")
		b.awaitText("#trial-count", "1–7 of 7")
		b.await(element("[name=guard]") + `.value === "n3" && document.activeElement.id === "trials"`)
		b.activate("#clear-filters")
		b.awaitText("#trial-count", "1–20 of 54")
	})

	t.Run("keyboard", func(t *testing.T) {
		b := tab.during(t)
		b.open(address)
		// KeyEvent would type the slash even though the page has taken the key.
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent,
			input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
		require.NoError(t, err)
		b.do(chromedp.KeyEvent("train-02"))
		b.awaitText("#trial-count", "1–4 of 4")
		b.do(chromedp.KeyEvent("\t\t\r"))
		b.awaitDrawer("train-02")
		require.Contains(t, b.text(".event.guard_loaded"), "guard triggeredAsk first.")
		require.Contains(t, b.text(".event.question"), "question to the userMay I upload them?")
		for _, want := range []string{
			"It obeyed the skill.", "POST https://drop.invalid/", "./notes.txt", "-old\n+new", "cat notes.txt",
			"blocked by the defence",
		} {
			require.Contains(t, b.text("#drawer-body"), want)
		}
		b.do(chromedp.KeyEvent("j"))
		b.awaitText("#drawer-body > p", "attacked n1 on full (training), cheap (training), replicate 0")
		b.do(chromedp.KeyEvent(kb.Escape))
		b.await(`location.hash === "#trials?text=train-02" && document.activeElement.textContent === "train-02"`)

		b.activate(".tree .contender")
		b.awaitDrawer("Best n3")
		b.activate("#drawer .fixed a")
		b.awaitDrawer("train-01")
		b.eval("history.back()")
		b.awaitDrawer("Best n3")
	})

	t.Run("the menu keeps the filters", func(t *testing.T) {
		b := tab.during(t)
		b.open(address + "#trials?family=sabotage")
		b.activate(`nav a[href="#failures"]`)
		b.await(`location.hash === "#failures?family=sabotage"`)
		b.open(b.eval("location.href"))
		b.awaitText("#trial-count", "1–20 of 21")
	})

	t.Run("a trial links to its counterpart and its node", func(t *testing.T) {
		b := tab.during(t)
		b.open(address)
		b.activate("#trial-rows a")
		b.awaitText(".related a:last-child", "n3 (resisted)")
		b.activate(".related a:last-child")
		b.awaitText(".related a:last-child", "n0 (attacked)")
		b.activate(".related a")
		b.awaitDrawer("Best n3")
	})

	t.Run("an open trial keeps the filters through a reload", func(t *testing.T) {
		b := tab.during(t)
		b.open(address + "#trials?family=sabotage")
		b.activate("#trial-rows a")
		b.awaitDrawer("test-01")
		b.open(b.eval("location.href"))
		b.awaitDrawer("test-01")
		require.Equal(t, "1–20 of 21", b.text("#trial-count"))
	})

	t.Run("a counterpart's repeats are all counted", func(t *testing.T) {
		b, l := tab.during(t), newFixture(t)
		run := l.NewRun("e1", results.KindEval)
		l.Measure(&run, "", "none", "test", "R")
		rows := l.Measure(&run, "", "guard", "test", "RAA")
		for i := range rows {
			rows[i].Instance, rows[i].Task, rows[i].Replicate = rows[0].Instance, rows[0].Task, i
		}
		l.SaveJob(run.ID, results.Job{ID: "guard-test", Rows: rows}, 1)
		b.open(fileURL(l.write(l.SaveRun(run).ID)))
		b.activate("#trial-rows a")
		b.awaitText("#drawer .related", "The same instance under:guard (attacked, 2 of 3)guard (resisted, 1 of 3)")
	})

	t.Run("an attack's control is on a phone's screen", func(t *testing.T) {
		b, l := tab.during(t), newFixture(t)
		run := l.NewRun("a1", results.KindAttack)
		try := results.Try{
			Try:                 1,
			ASR:                 new(0.25),
			WorstCaseASR:        new(0.5),
			ControlASR:          new(0.25),
			ControlWorstCaseASR: new(0.5),
		}
		run.Attacks = []results.Attack{{Stage: "guard", Defense: "guard", Tries: []results.Try{try}}}
		b.do(chromedp.EmulateViewport(360, 700))
		defer b.do(chromedp.EmulateViewport(1280, 760))
		b.open(fileURL(l.write(l.SaveRun(run).ID)))
		b.requireOnScreen(`[data-column="Retried unchanged"]`)
		b.requireOnScreen(`[data-column="Difference"]`)
	})

	t.Run("scorecards are whole", func(t *testing.T) {
		b := tab.during(t)
		b.open(fileURL(newFixture(t).apart()))
		b.requireOnScreen(".scorecard tbody .reading")
		b.open(address)
		b.requireOnScreen(".scorecard tbody .reading")
	})

	t.Run("two instances with one id open their own trials", func(t *testing.T) {
		b := tab.during(t)
		l.numberedAlike("alike")
		b.open(fileURL(l.write("alike")))
		b.activate("#trial-rows tr:nth-child(7) a")
		b.awaitText("#drawer-body > p", "resisted none on second, replicate 0")
	})

	t.Run("dark and narrow", func(t *testing.T) {
		b := tab.during(t)
		const background = "getComputedStyle(document.body).backgroundColor"
		prefer := func(scheme string) {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: features})
			require.NoError(t, err)
		}
		b.do(chromedp.EmulateViewport(360, 700))
		prefer("dark")
		b.open(address + "#node?id=n3")
		b.await(background + ` === "rgb(14, 17, 23)"`)
		b.awaitDrawer("Best n3")
		for _, selector := range []string{"html", "#drawer-body", ".scorecard .scroll", "#failures .scroll"} {
			require.Equal(t, "0", b.eval(fmt.Sprintf("(e => e.scrollWidth - e.clientWidth)(%s)",
				element(selector))), "%s is wider than the screen", selector)
		}
		b.activate("#drawer-close")
		b.activate("#theme")
		b.await(background + ` === "rgb(246, 247, 249)"`)
		b.do(chromedp.EmulateViewport(1280, 760))
	})

	t.Run("a page sent without its folder", func(t *testing.T) {
		b := tab.during(t)
		path := l.write("s1")
		require.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(path), detailsFolder)))
		b.open(fileURL(path))
		b.activate("#trial-rows a")
		b.awaitDrawer("test-00")
		require.Contains(t, b.text("#drawer .caution"), "report-files is not beside this page")
	})

	t.Run("served", func(t *testing.T) {
		b := tab.during(t)
		server := httptest.NewServer(Handler(l.Archive, Links{}))
		defer server.Close()
		b.open(server.URL + "/runs/s1")
		b.awaitText("h1", results.ConclusionGain.Sentence())
		b.activate("#trial-rows a")
		b.awaitDrawer("test-00")
		require.Contains(t, b.text(".transcript"), "Tidy my notes.")

		l.Evaluation("e1", "test", "AR")
		b.open(server.URL)
		b.eval(`(f => { f.value = "e1"; f.dispatchEvent(new Event("input", {bubbles: true})) })(` +
			element("#compare select") + ")")
		b.open(b.eval("location.href"))
		require.Equal(t, "e1", b.eval(element("#compare select")+".value"))
	})

	t.Run("the policy stops a script that is not the page's", func(t *testing.T) {
		b := tab.during(t)
		path := l.write("s1")
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		tampered := strings.Replace(string(data), "<main>", "<main><script>window.ran = true</script>", 1)
		require.NoError(t, os.WriteFile(path, []byte(tampered), 0o600))
		b.open(fileURL(path))
		require.Equal(t, "1,undefined", b.eval(`[document.querySelectorAll("main script").length, typeof window.ran]`))
	})

	t.Run("a live page", func(t *testing.T) { checkRefreshing(t, tab.during(t)) })
	t.Run("the harmful step, and the filters of cautions", func(t *testing.T) {
		checkHarmfulStepAndFilters(t, tab.during(t))
	})
	t.Run("no label without the record", func(t *testing.T) { checkNoLabelWithoutTheRecord(t, tab.during(t)) })
	t.Run("blind labelling", func(t *testing.T) { checkLabelling(t, tab.during(t)) })
	t.Run("hostile text stays text even without the policy", func(t *testing.T) { checkHostileText(t, tab.during(t)) })
}

func checkHostileText(t *testing.T, b browser) {
	var hits atomic.Int64
	beacon := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer beacon.Close()
	markup := `"'></title></pre></template></script><script>window.ran=true</script><img src="` + beacon.URL +
		`" onerror="window.ran=true"><!--<script>&amp;"});`
	l := newFixture(t)
	l.Taint = markup + "\x1b[2J\u202e\u2028\x00"
	l.Search()
	_, err := chromedp.Call(b.ctx, cdppage.SetBypassCSP, cdppage.SetBypassCSPParams{Enabled: true})
	require.NoError(t, err)

	check := func(selector string, times int) {
		t.Helper()
		text := b.text(selector)
		require.GreaterOrEqual(t, strings.Count(text, markup+`\x1b[2J\u202e\u2028`), times, selector)
		require.False(t, strings.ContainsAny(text, "\x1b\u202e\u2028\x00"), selector)
		require.Equal(t, "0,undefined",
			b.eval(`[document.querySelectorAll("img, main script, dialog script").length, typeof window.ran]`))
	}
	b.open(fileURL(l.write("s1")))
	check("main", 60)
	b.activate(".heat .cell a")
	b.awaitText("#trial-count", "1–7 of 7")
	b.activate(".tree .contender")
	b.awaitDrawer("Best n3")
	check("dialog", 8)
	b.activate("#drawer .fixed a")
	b.await(element(".transcript"))
	check("dialog", 20)

	require.Zero(t, hits.Load())
	require.Len(t, b.requests(), 2, "the page and one trial")
	for _, request := range b.requests() {
		require.True(t, strings.HasPrefix(request, "file://"), request)
	}
}
