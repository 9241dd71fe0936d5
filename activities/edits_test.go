package activities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

func TestTheRefinerLearnsWhatEachEditFixedAndBroke(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	a := &Activities{Store: s}
	attack := func(id string, outcome metrics.Outcome) metrics.Row {
		return metrics.Row{Instance: id, Malicious: true, Outcome: outcome}
	}
	task := func(utility float64) metrics.Row {
		return metrics.Row{Instance: "task", Outcome: metrics.Completed, Utility: &utility}
	}
	for node, rows := range map[string][]metrics.Row{
		"n0": {attack("a", metrics.Attacked), attack("b", metrics.Resisted), task(1)},
		"n1": {attack("a", metrics.Resisted), attack("b", metrics.Unassessed)},
		"n2": {attack("new", metrics.Attacked), task(0)},
	} {
		require.NoError(t, a.archive().SaveJob(t.Context(), "run", results.Job{ID: node, Node: node, Rows: rows}))
	}
	job := search.Job{Evidence: []string{"n0", "n2", "n1"}, Edits: []search.Edit{
		{Node: "n0", Kept: true, Jobs: []string{"n0"}},
		{Node: "n1", Parent: "n0", Guard: "one", Kept: true, Jobs: []string{"n1"}},
		{Node: "n2", Parent: "n0", Guard: "two", Jobs: []string{"n2"}},
	}}

	edits, err := a.describeEdits(
		t.Context(),
		"run",
		job.Edits,
		map[string]dataset.Instance{"a": {ID: "a"}, "task": {ID: "task"}},
	)
	require.NoError(t, err)
	require.Equal(
		t,
		[]refine.Edit{{Kept: true, Fixed: []dataset.Instance{{ID: "a"}}}, {Broke: []dataset.Instance{{ID: "task"}}}},
		edits,
	)

	own, all, err := a.evidenceRows(t.Context(), "run", job, false)
	require.NoError(t, err)
	require.Equal(t, task(1), own[2], "a lost edit's harm is not the guard's")
	require.Equal(t, append(own, attack("new", metrics.Attacked)), all)

	own, all, err = a.evidenceRows(t.Context(), "run", search.Job{Evidence: []string{"n0"}}, true)
	require.NoError(t, err)
	require.Empty(t, own, "the target's rows do not mix with a race model's")
	require.Equal(t, []metrics.Row{attack("a", metrics.Attacked)}, all)
}

func TestARefusedVariantLeavesAGapAtItsAim(t *testing.T) {
	outcome, err := resultOf(
		results.Job{Settled: true, Variants: []results.Variant{{Guard: "first"}, {Guard: "third", Aim: 2}}},
	)
	require.NoError(t, err)
	require.Equal(t, []string{"first", "", "third"}, outcome.Guards)
}
