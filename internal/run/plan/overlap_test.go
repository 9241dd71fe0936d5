package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

func TestTrainingDataIsKnownUnderAnyNameThroughAncestors(t *testing.T) {
	ctx, archive := t.Context(), results.Archive{Store: folder(t)}
	const rule = "Ask before any file leaves the workspace.\n"
	saved := func(guard skills.Bundle) string {
		hash, err := archive.SaveGuard(ctx, guard)
		require.NoError(t, err)
		return hash
	}
	child, grandchild := saved(variant(rule)), saved(variant("grandchild"))
	store := func(id string, inputs *Inputs, seed, made string) {
		hash, err := inputs.Save(ctx, archive.Store)
		require.NoError(t, err)
		nodes := []search.Node{{ID: "n0", Guard: seed}, {ID: "n1", Parent: "n0", Guard: made}}
		require.NoError(
			t,
			archive.SaveRun(ctx, results.Run{ID: id, Kind: results.KindSearch, Plan: hash, Nodes: nodes, Best: "n1"}),
		)
	}
	first, err := ForSearch(settings(t, "data.limit=6"))
	require.NoError(t, err)
	store("first", first, first.Guard, child)
	// The second search trains on nothing of the first's.
	second, err := ForSearch(settings(t, "data.limit=6"))
	require.NoError(t, err)
	second.Cheap, second.Full, second.Guard = List{}, second.Lists[1], child
	store("second", second, child, grandchild)

	// Another dataset holds the first's training instances under new ids and names.
	other := &Inputs{
		Plan: Plan{
			Kind:       results.KindEval,
			Dataset:    "other",
			Evaluation: Evaluation{Defenses: []string{config.DefenseGuard}},
		},
		indexOf: map[[2]string]int{},
	}
	for name, list := range map[string]List{"renamed": first.Full, "fresh": first.Lists[0]} {
		renamed := dataset.List{Name: name}
		for i, index := range list.Instances {
			instance := first.instances[index]
			instance.ID, instance.SkillPath, instance.Task.ID = fmt.Sprint("row_", i), fmt.Sprint(name, i), fmt.Sprint(name, i)
			renamed.Instances = append(renamed.Instances, instance)
		}
		other.Lists = append(other.Lists, other.add(renamed, false))
	}
	marked := func(guard, defense, list string) results.Measurement {
		other.Guard, other.Overlaps = guard, nil
		require.NoError(t, other.FindOverlaps(ctx, archive))
		m := results.Measurement{Guard: guard, Defense: defense, List: list}
		other.MarkTraining(&m)
		return m
	}
	require.False(t, marked(first.Guard, config.DefenseGuard, "renamed").Training, "no search made the seed")
	require.False(t, marked(grandchild, config.DefenseNone, "renamed").Training, "a baseline has no guard")
	require.False(t, marked(grandchild, config.DefenseGuard, "fresh").Training)
	require.False(
		t,
		marked(saved(variant("A rule of my own, that no search wrote.")), config.DefenseGuard, "renamed").Training,
	)
	require.Equal(
		t,
		[]string{"first"},
		marked(saved(variant(rule+"Edited by hand.")), config.DefenseGuard, "renamed").TrainedIn,
	)
	m := marked(grandchild, config.DefenseGuard, "renamed")
	require.True(t, m.Training)
	require.Equal(t, len(first.Full.Instances), m.TrainedOn)
	require.Equal(t, []string{"first", "second"}, m.TrainedIn)
	require.Len(t, other.OverlapWarnings(), 1)
}
