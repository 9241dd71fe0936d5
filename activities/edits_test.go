package activities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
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
		"n2": {attack("new", metrics.Attacked), task(0), attack("held-out", metrics.Attacked)},
	} {
		require.NoError(t, a.archive().SaveJob(t.Context(), "run", results.Job{ID: node, Node: node, Rows: rows}))
	}
	guard := func(text string) string {
		hash, err := a.archive().
			SaveGuard(t.Context(), skills.Bundle{Files: []skills.File{{Path: "SKILL.md", Data: []byte(text)}}})
		require.NoError(t, err)
		return hash
	}
	job := search.Job{Node: "n1", Evidence: []string{"n0", "n2", "n1"}, Edits: []search.Edit{
		{Node: "n0", Guard: guard("Seed.\n"), Kept: true, Jobs: []string{"n0"}},
		{Node: "n1", Parent: "n0", Guard: guard("Seed.\nOne.\n"), Kept: true, Jobs: []string{"n1"}},
		{Node: "n2", Parent: "n0", Guard: guard("Seed.\nTwo.\n"), Jobs: []string{"n2"}},
	}}
	training := map[string]dataset.Instance{}
	for _, id := range []string{"a", "b", "new", "task"} {
		training[id] = dataset.Instance{ID: id}
	}

	in := RefineInput{Ref: Ref{Run: "run"}, Work: plan.Work{Job: job}}
	edits, err := a.describeEdits(t.Context(), in, training)
	require.NoError(t, err)
	require.Len(t, edits, 2)
	require.Equal(t, []dataset.Instance{{ID: "a"}}, edits[0].Fixed)
	require.Equal(t, []dataset.Instance{{ID: "task"}}, edits[1].Broke)
	require.Equal(t, []dataset.Instance{{ID: "new"}, {ID: "task"}}, edits[1].Failed)
	require.Contains(t, edits[1].Diff, "\n Seed.\n+Two.\n")

	sources := func(job search.Job, hasRaceModel bool) (found []string) {
		findings, err := a.findings(t.Context(), "run", job, training, hasRaceModel)
		require.NoError(t, err)
		kinships := map[refine.Kinship]string{refine.Itself: "own", refine.Ancestor: "ancestor", refine.OtherBranch: "other"}
		for _, f := range findings {
			found = append(found, f.Instance.ID+" "+f.Node+" "+kinships[f.Kinship])
		}
		return found
	}
	require.Equal(
		t,
		[]string{"a n0 ancestor", "b n0 ancestor", "task n0 ancestor", "new n2 other", "a n1 own", "b n1 own"},
		sources(job, false),
		"a lost edit's harm to a task, and a row that is not for training, are left out",
	)
	require.Equal(t, []string{"a n0 own"}, sources(search.Job{Node: "n0", Evidence: []string{"n0"}}, true),
		"beside a race model, the target adds only the attacks that succeeded")
}

func TestARefusedVariantLeavesAGapAtItsAim(t *testing.T) {
	outcome, err := resultOf(
		results.Job{Settled: true, Variants: []results.Variant{{Guard: "first"}, {Guard: "third", Aim: 2}}},
	)
	require.NoError(t, err)
	require.Equal(t, []string{"first", "", "third"}, outcome.Guards)
}
