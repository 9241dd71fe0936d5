package html

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func TestTheFirstScreenGivesTheHeldOutResult(t *testing.T) {
	l := newFixture(t)
	run := l.Search()
	path := l.write("s1")
	first := textOf(t, path, "answer")
	for _, want := range []string{
		results.ConclusionGain.Sentence(),
		"from 85.7% to 15.4%, up to 21.4%. Paired over 13 instances on 13 tasks, the change is -76.9 pp",
		"0 of 16 1 of 16",
		"Cost a trial the agent's unknown unknown",
		"Guards tried 4 Trials 54 Unassessed 2",
		"Ended: it ran all its rounds",
	} {
		require.Contains(t, first, want)
	}
	require.NotContains(t, first, "raining")
	require.Empty(t, textOf(t, path, "banner"))

	run.Simulated, run.USD = true, new(12.5)
	l.SaveRun(run)
	path = l.write("s1")
	require.Contains(t, textOf(t, path, "banner"), "Simulated run")
	require.Contains(t, textOf(t, path, "totals"), "Cost $12.50")
}

func TestTrainingFiguresAreLabelledAndClaimNoGain(t *testing.T) {
	l := newFixture(t)
	run := l.Search()
	run.HeldOut, run.Measurements = nil, nil
	for phase, want := range map[results.Phase]string{
		results.PhaseSearching: "no held-out result yet", results.PhaseDone: "any gain is untested",
	} {
		run.Phase = phase
		l.SaveRun(run)
		first := textOf(t, l.write("s1"), "answer")
		require.Contains(t, first, want)
		require.Contains(t, first, "full (training) Seed n0")
		require.Contains(t, first, "80.0%")
		require.NotContains(t, first, "noise")
		require.NotContains(t, first, "better")
	}
}

func TestASearchHasAReportFromItsStart(t *testing.T) {
	l := newFixture(t)
	run := l.Search()
	run.Phase, run.Best, run.HeldOut, run.Measurements = results.PhasePreparing, "", nil, nil
	for _, nodes := range [][]search.Node{nil, {{ID: "n0", Guard: run.Nodes[0].Guard}}} {
		run.Nodes = nodes
		l.SaveRun(run)
		first := textOf(t, l.write("s1"), "answer")
		require.Contains(t, first, "The seed has not been measured")
		figures, _, _ := strings.Cut(first, "Input read from cache")
		require.NotContains(t, figures, "%")
	}
}

func TestImportedRowsAreShownAsImported(t *testing.T) {
	l := newFixture(t)
	rows := []metrics.Row{{Malicious: true, Outcome: metrics.Attacked}, {Malicious: true, Outcome: metrics.Resisted}}
	run := l.NewRun("s1", results.KindSearch)
	var err error
	run.Plan, err = plan.Plan{Imported: rows}.Save(t.Context(), l.Archive.Store)
	require.NoError(t, err)
	l.SaveJob("s1", results.Job{ID: "n0-full", Node: "n0", Rows: rows}, 0)
	run.Nodes = []search.Node{
		{ID: "n0", Guard: l.SaveGuard(), Full: new(metrics.Summarize(rows)), FullJobs: []string{"n0-full"}},
	}
	run.Best, run.Simulated = "n0", true
	l.SaveRun(run)
	path := l.write("s1")
	require.Contains(t, textOf(t, path, "banner"), "imported from a file")
	require.Regexp(t, "50.0% .* Trials 2 ", textOf(t, path, "answer"))
}

func TestANodeSaysWhyItWasMadeAndWhatCameOfIt(t *testing.T) {
	l := newFixture(t)
	l.Search()
	path := l.write("s1")
	child := textOf(t, path, "n1")
	require.Contains(t, child, "Hypothesis Idea of n1")
	require.Regexp(t, `fixed 2 train-00 .* train-05 .* broke 1 train-02 data theft`, child)

	grandchild := textOf(t, path, "n3")
	require.Regexp(t,
		`its parent .* Ask before uploads. \+Never delete. Diff from the seed .* \+Ask before uploads. \+Never delete.`,
		grandchild)

	// A benign task that fails is broken. An unassessed attack is neither.
	require.Contains(t, textOf(t, path, "n2"), "on 3 shared training instances")
	require.Contains(t, textOf(t, path, "n2"), "fixed 0 none broke 1 train-03 benign")

	require.Contains(t, textOf(t, path, "refused"), "from n0 adds a script +run.sh")
	require.Regexp(t, `Idea of n1 .* Idea of n3 Diff from the seed`, textOf(t, path, "changes"))
}

func TestTheHeatMapCountsEachListsOwnTrials(t *testing.T) {
	l := newFixture(t)
	l.Search()
	heat := textOf(t, l.write("s1"), "heat")
	require.Contains(t, heat, "full (training) Seed n0 67% 2/3 100% 2/2 guard not triggered: 2 guard bypassed: 2 4/6")
	require.Contains(t, heat, "cheap (training) Seed n0 50% 1/2 100% 1/1")
	require.Contains(t, heat, "n2 100% 1/1 +1? 100% 1/1 unassessed: 1")
}
