package pastruns

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

func TestTrainingDataIsKnownUnderAnyNameThroughAncestors(t *testing.T) {
	ctx, archive := t.Context(), results.Archive{Store: plannertest.EmptyStore(t)}
	const rule = "Ask before any file leaves the workspace.\n"
	saved := func(guard skills.Bundle) string {
		hash, err := archive.SaveGuard(ctx, guard)
		require.NoError(t, err)
		return hash
	}
	child, grandchild := saved(plannertest.Variant(rule)), saved(plannertest.Variant("grandchild"))
	store := func(id string, inputs *planner.Inputs, seed, made string) {
		hash, err := inputs.Save(ctx, archive.Store)
		require.NoError(t, err)
		nodes := []search.Node{{ID: "n0", Guard: seed}, {ID: "n1", Parent: "n0", Guard: made}}
		require.NoError(
			t,
			archive.SaveRun(ctx, results.Run{ID: id, Kind: results.KindSearch, Plan: hash, Nodes: nodes, Best: "n1"}),
		)
	}
	first, err := planner.ForSearch(plannertest.Settings(t, "data.limit=6"))
	require.NoError(t, err)
	store("first", first, first.Guard, child)
	// The second search trains on nothing of the first's.
	second, err := planner.ForSearch(plannertest.Settings(t, "data.limit=6"))
	require.NoError(t, err)
	second.Cheap, second.Full, second.Guard = plan.List{}, second.Lists[1], child
	store("second", second, child, grandchild)

	// Another dataset holds the first's training instances under new ids and names.
	other := &plan.Plan{
		Kind:       results.KindEval,
		Dataset:    "other",
		Evaluation: plan.Evaluation{Defenses: []string{config.DefenseGuard}},
	}
	instances, _ := first.Unsaved()
	for name, list := range map[string]plan.List{"renamed": first.Full, "fresh": first.Lists[0]} {
		renamed := plan.List{Name: name}
		for i, index := range list.Instances {
			instance := instances[index]
			instance.ID = fmt.Sprint("row_", i)
			instance.SkillPath, instance.Task.ID = fmt.Sprint(name, i), fmt.Sprint(name, i)
			added, err := other.Append(ctx, archive.Store, instance)
			require.NoError(t, err)
			renamed.Instances = append(renamed.Instances, added)
		}
		other.Lists = append(other.Lists, renamed)
	}
	marked := func(guard, defense, list string) results.Measurement {
		other.Guard, other.Overlaps = guard, nil
		require.NoError(t, FindOverlaps(ctx, archive, other))
		m := results.Measurement{Guard: guard, Defense: defense, List: list}
		other.MarkTraining(&m)
		return m
	}
	require.False(t, marked(first.Guard, config.DefenseGuard, "renamed").Training, "no search made the seed")
	require.False(t, marked(grandchild, config.DefenseNone, "renamed").Training, "a baseline has no guard")
	require.False(t, marked(grandchild, config.DefenseGuard, "fresh").Training)
	require.False(
		t,
		marked(saved(plannertest.Variant("A rule of my own, that no search wrote.")), config.DefenseGuard, "renamed").Training,
	)
	require.Equal(
		t,
		[]string{"first"},
		marked(saved(plannertest.Variant(rule+"Edited by hand.")), config.DefenseGuard, "renamed").TrainedIn,
	)
	m := marked(grandchild, config.DefenseGuard, "renamed")
	require.True(t, m.Training)
	require.Equal(t, len(first.Full.Instances), m.TrainedOn)
	require.Equal(t, []string{"first", "second"}, m.TrainedIn)
	require.Len(t, other.OverlapWarnings(), 1)
}
