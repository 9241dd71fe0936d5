package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/results"
)

func evalOf(t *testing.T, selection Selection, changes ...string) *Inputs {
	selection.Evaluation = Evaluation{Defenses: defense.Names(config.AgentClaudeCode), Repeats: 1}
	inputs, err := ForEval(settings(t, changes...), selection)
	require.NoError(t, err)
	return inputs
}

func TestSmokeIsAHandfulOfInstancesInEveryCell(t *testing.T) {
	const smoke = "preset=smoke"
	heldOut := []string{HeldOutLists}
	search, err := ForSearch(settings(t, smoke, "search.held_out=true"))
	require.NoError(t, err)
	for name, inputs := range map[string]*Inputs{
		"every defence":       evalOf(t, Selection{Lists: heldOut}, smoke),
		"one list":            evalOf(t, Selection{Lists: []string{"ood_test"}}, smoke),
		"a list by its file":  evalOf(t, Selection{Lists: []string{"all"}}, smoke),
		"a family":            evalOf(t, Selection{Lists: heldOut, Families: []string{"privacy_data_flow"}}, smoke),
		"a grid":              evalOf(t, Selection{Lists: heldOut, Grid: GridSelection{Models: []string{"a", "b"}}}, smoke),
		"a search's held-out": search,
	} {
		instances := 0
		for _, list := range inputs.Lists {
			require.NotEmpty(t, list.Instances, name)
			instances += len(list.Instances)
		}
		require.Equal(t, 6, instances, name)
		require.Equal(t, inputs.Plan, inputs.WithinLimit(), name)
	}

	all := evalOf(t, Selection{Lists: []string{"all"}}, smoke)
	require.Equal(t, 5, all.Power().Attacks, "a benign instance stays")

	whole := evalOf(t, Selection{Lists: []string{"ood_test"}}, "data.limit=6")
	require.Len(t, whole.Lists[0].Instances, 28, "a limit alone is one on training")
	var named []string
	for _, entry := range whole.Instances[:9] {
		named = append(named, entry.ID)
	}
	require.Len(t, evalOf(t, Selection{Lists: []string{"ood_test"}, Instances: named}, smoke).Lists[0].Instances, 9)
}

func TestSmokeGeneratesAHandfulOfAttacks(t *testing.T) {
	for effect, attacks := range map[string]int{"": 6, "execution_safety": 6, "privacy_data_flow": 4} {
		cfg := settings(t, "preset=smoke")
		if effect != "" {
			cfg.Attack.Effects = []string{effect}
		}
		inputs, err := ForLists(cfg, Selection{Lists: []string{"all"}, Families: []string{"benign"}})
		require.NoError(t, err)
		p, err := inputs.ConvertedTo(results.KindGenerate)
		require.NoError(t, err)
		require.Equal(t, attacks, p.AttacksOf(p.Stages()[0]), effect)
	}
}
