package html

import (
	"net/http/httptest"
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

func checkRefreshing(t *testing.T, b browser) {
	l := newFixture(t)
	run := l.Search()
	run.Phase = results.PhaseWaiting
	run.Waits = []string{strings.Repeat("the key was refused ", 30) + strings.Repeat("x", 300)}
	l.SaveRun(run)
	server := httptest.NewServer(Handler(l.Archive, Links{}))
	defer server.Close()
	// The test calls the page's timer itself.
	_, err := chromedp.Call(b.ctx, cdppage.AddScriptToEvaluateOnNewDocument,
		cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: "window.setInterval = (tick) => (window.tick = tick)"})
	require.NoError(t, err)

	b.open(server.URL)
	fits := func(selector string) string {
		return b.eval(`(e => e.scrollWidth <= e.clientWidth)(` + element(selector) + ")")
	}
	require.Equal(t, "true", fits(".scroll"), "a long cause widens the list")

	b.open(server.URL + "/runs/s1")
	require.Equal(t, "true", fits("html"), "a long cause widens the page")
	filter := element(`#filters [name="text"]`)
	b.eval(filter + ".focus()")
	b.do(chromedp.KeyEvent("test-0"))
	run.Phase = results.PhasePaused
	l.SaveRun(run)
	b.eval("tick()")
	b.eval("setTimeout(tick)")
	b.awaitText(".eyebrow .chip", "Unfinished: paused")
	b.await("document.activeElement === " + filter)
	require.Equal(t, "test-0,6", b.eval("[document.activeElement.value, document.activeElement.selectionStart]"))

	b.activate("#trial-rows a")
	b.await("!" + element("#refresh-held") + ".hidden")
}
