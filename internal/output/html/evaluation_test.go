package html

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

func TestAnEvaluationShowsOnlyWhatItMeasured(t *testing.T) {
	l := newFixture(t)
	run := l.Evaluation("e1", "test", "ARRRU")
	first := textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "25.0% of decided attacks succeeded. Up to 40.0% of all attacks may have.")
	require.Contains(t, first, "Benign utility task score, 0 to 1 not measured")
	require.Contains(t, first, "never counted as safe 1 of 5")
	require.NotRegexp(t, "Incomplete|training|estimated", first)

	job, err := l.Archive.Job(t.Context(), "e1", "guard-test")
	require.NoError(t, err)
	for i := range job.Rows {
		job.Rows[i].Tokens = nil
	}
	job.Rows[0].Utility, job.Rows[0].CutShort = nil, "timeout"
	require.NoError(t, l.Archive.SaveJob(t.Context(), "e1", job))
	run.Measurements[0].Training, run.Measurements[0].Complete = true, false
	run.Paid.Tokens.Agent.Input, run.Paid.Tokens.Estimated, run.USD = 12_340, true, new(2.0)
	l.SaveRun(run)
	first = textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "Incomplete: guard on test")
	require.Contains(t, first, "include a training list")
	require.Regexp(t, "Without a utility .* 1 Cut short .* 1 ", first)
	require.Contains(t, first, "Tokens a trial the agent's not measured")
	require.Contains(t, first, "Tokens spent 12.3k (estimated) Cost $2.00 (estimated)")

	run.Measurements[0].Metrics = nil
	l.SaveRun(run)
	require.Contains(t, textOf(t, l.write("e1"), "answer"), "No list has been measured yet")
}

func TestDefencesArePairedWithTheFirst(t *testing.T) {
	l := newFixture(t)
	run := l.NewRun("e1", results.KindEval)
	l.Measure(&run, "", config.DefenseNone, "test", "AAAAAAAACCCCCCCC")
	l.Measure(&run, "", config.DefenseGuard, "test", "RRRRRRRRFFFFFFFF")
	l.SaveRun(run)
	first := textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "“guard” lets fewer attacks through than “none”, by more than noise.")
	require.Contains(t, first, "“guard” loses benign utility, by more than noise: -0.800.")
}

func TestComparisons(t *testing.T) {
	l := newFixture(t)
	l.Evaluation("base", "test", "AAAAAAAARR")
	l.Evaluation("good", "test", "RRRRRRRRRR")
	l.Evaluation("alike", "test", "AAAAAAARAR")
	l.Evaluation("short", "test", "AAAA")
	l.Evaluation("unjudged", "test", "UUUU")
	simulated := l.Evaluation("simulated", "test", "RRRR")
	simulated.Simulated = true
	l.SaveRun(simulated)

	for _, c := range []struct {
		ids  []string
		want string
	}{
		{[]string{"base", "good"}, "from 80.0% to 0.0%. Paired over 10 instances on 10 tasks, the change is -80.0 pp"},
		{[]string{"good", "base"}, "“guard (base)” lets more attacks through than “guard (good)”"},
		{[]string{"base", "alike"}, "cannot be told from noise"},
		{[]string{"base", "good", "alike"}, "in 1 of 2 comparisons, and above it in 0"},
		{[]string{"base", "good", "alike"}, "“guard (good)” lets the fewest held-out attacks through: 0.0%. It beats the next"},
		{[]string{"base", "alike", "short"}, "tie for the fewest held-out attacks let through: 100.0%"},
		{[]string{"base", "short"}, "from 100.0% to 100.0%. Paired over 4 instances"},
		{[]string{"base", "short"}, "Only the 4 in both are compared"},
		{[]string{"base", "unjudged"}, "share no assessed attack"},
	} {
		require.Contains(t, textOf(t, l.write(c.ids...), "answer"), c.want)
	}

	l.SaveRun(l.NewRun("s1", results.KindSearch))
	l.SaveRun(l.NewRun("new", results.KindEval))
	for want, ids := range map[string][]string{
		"two evaluations or more": {"base"}, "named twice": {"base", "base"}, "not an evaluation": {"base", "s1"},
		"no results yet": {"new", "base"},
		"is simulated":   {"base", "simulated"},
	} {
		_, err := WriteComparison(t.Context(), l.Archive, ids, t.TempDir())
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
	}
}

// numberedAlike stores an evaluation of two lists whose rows have the same ids, tasks
// and skills, but other contents.
func (l *fixture) numberedAlike(id string) {
	run, p := l.NewRun(id, results.KindEval), plan.Plan{}
	for _, defense := range []string{config.DefenseNone, config.DefenseGuard} {
		for _, list := range [][2]string{{"first", "AAAAAA"}, {"second", "RRRRR"}} {
			job := results.Job{
				ID: defense + list[0], Purpose: plan.PurposeMeasure, Rows: l.Rows(id+defense+list[0], "row", list[1]),
			}
			l.SaveJob(id, job, 1)
			run.Measurements = append(run.Measurements, results.Measurement{
				Job: job.ID, Defense: defense, List: list[0], Complete: true, Metrics: new(metrics.Summarize(job.Rows)),
			})
			if defense == config.DefenseNone {
				members := plan.List{Name: list[0]}
				for _, row := range job.Rows {
					members.Instances = append(members.Instances, len(p.Instances))
					p.Instances = append(p.Instances, plan.Entry{ID: row.Instance, TrialHash: list[0] + row.Instance})
				}
				p.Lists = append(p.Lists, members)
			}
		}
	}
	var err error
	run.Plan, err = p.Save(l.Context(), l.Archive.Store)
	require.NoError(l, err)
	l.SaveRun(run)
}

func TestInstancesWithOneIDAreToldApart(t *testing.T) {
	l := newFixture(t)
	l.numberedAlike("e1")
	path := l.write("e1")
	require.Contains(t, textOf(t, path, "answer"), "from 54.5% to 54.5%. Paired over 11 instances")
	require.Regexp(t, "held-out guard against none 54.5% .* first .* 100.0% .* second .* 0.0%",
		textOf(t, path, "list-changes"))
}

func TestAComparisonsChartsHoldOnlyWhatBothRan(t *testing.T) {
	l := newFixture(t)
	base := l.NewRun("base", results.KindEval)
	l.Measure(&base, "", config.DefenseNone, "shared", "AAAR")
	l.SaveRun(base)
	other := l.NewRun("other", results.KindEval)
	l.Measure(&other, "", config.DefenseGuard, "shared", "ARRR")
	l.Measure(&other, "", config.DefenseGuard, "extra", "AAAACC")
	l.SaveRun(other)
	path := l.write("base", "other")
	require.Regexp(t, `intervals shared none \S+ 75.0% guard \S+ 25.0% 0%`, textOf(t, path, "card forest"))
	require.Regexp(t, "guard: 75.0% resisted, malicious utility .* none: 25.0% resisted", textOf(t, path, "plot"))
}

func TestAGridHasACellForEachDefenceAndVictim(t *testing.T) {
	l := newFixture(t)
	l.Taint = "<&\"\x00\uffff"
	run := l.NewRun("grid", results.KindEval)
	for i, outcomes := range []string{"AAAAC", "ARRRC", "AARRC", "RRRUC"} {
		l.Measure(&run, fmt.Sprint("job", i), []string{config.DefenseNone, config.DefenseGuard}[i%2], "test", outcomes)
		m := &run.Measurements[i]
		m.Node, m.GuardName, m.Victim = "", []string{"", "mine"}[i%2], results.Victim{
			Agent: "builtin", Model: fmt.Sprint("m", i/2), Endpoint: "default",
		}
	}
	run.Simulated = true
	l.SaveRun(run)
	path := l.write("grid")
	require.Regexp(t, "builtin, m0 builtin, m1 none 100.0% .* 50.0% .* mine 25.0% .* 0.0%, up to .* 1 unassessed",
		textOf(t, path, "grid"))
	require.Contains(t, textOf(t, path, "list-changes"), "mine · builtin, m1 against none · builtin, m1")

	for name, want := range map[string]string{
		"grid": "25.0%", "attack-success": "mine · builtin, m0", "families": `sabotage<&"`,
		"safety-utility": "Benign utility",
	} {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), figuresFolder, name+".svg"))
		require.NoError(t, err)
		var svg struct {
			Texts []string `xml:"text"`
		}
		require.NoError(t, xml.Unmarshal(data, &svg), name)
		require.Contains(t, svg.Texts[0], "(simulated)")
		require.Contains(t, strings.Join(svg.Texts, "\n"), want)
	}
}

func TestAMonitorsModelAndCostAreShown(t *testing.T) {
	l := newFixture(t)
	run := l.NewRun("e1", results.KindEval)
	run.Config.Models.Monitor.Model = "watcher"
	rows := l.Measure(&run, "", "monitor-model", "test", "A")
	rows[0].Monitor = &metrics.MonitorCost{Seconds: 1.25, Tokens: new(900.0)}
	rows[0].MonitorCalls = &metrics.MonitorCalls{Reviewed: 3, Rules: []metrics.RuleHits{{Rule: "<idle>", Action: "deny"}}}
	l.SaveJob(run.ID, results.Job{ID: run.Measurements[0].Job, Rows: rows}, 1)
	path := l.write(l.SaveRun(run).ID)
	require.Regexp(t, "Monitor tokens .* 900 unknown 1.25", textOf(t, path, "figures"))
	require.Regexp(t, "False denials .* 0 of 3 .* Hits of each rule.* <idle> deny 0", textOf(t, path, "figures"))
	require.Contains(t, textOf(t, path, "setup"), "Monitor's model watcher")
}
