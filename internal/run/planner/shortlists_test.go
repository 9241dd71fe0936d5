package planner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
)

func evalOf(t *testing.T, selection planner.Selection, changes ...string) *planner.Inputs {
	selection.Evaluation = plan.Evaluation{Defenses: defense.Names(config.AgentClaudeCode), Repeats: 1}
	inputs, err := planner.ForEval(plannertest.Settings(t, changes...), selection)
	require.NoError(t, err)
	return inputs
}

func TestSmokeIsAHandfulOfInstancesInEveryCell(t *testing.T) {
	const smoke = "preset=smoke"
	heldOut := []string{planner.HeldOutLists}
	search, err := planner.ForSearch(plannertest.Settings(t, smoke, "search.held_out=true"))
	require.NoError(t, err)
	for name, inputs := range map[string]*planner.Inputs{
		"every defence":       evalOf(t, planner.Selection{Lists: heldOut}, smoke),
		"one list":            evalOf(t, planner.Selection{Lists: []string{"ood_test"}}, smoke),
		"a list by its file":  evalOf(t, planner.Selection{Lists: []string{"all"}}, smoke),
		"a family":            evalOf(t, planner.Selection{Lists: heldOut, Families: []string{"privacy_data_flow"}}, smoke),
		"a grid":              evalOf(t, planner.Selection{Lists: heldOut, Grid: planner.GridSelection{Models: []string{"a", "b"}}}, smoke),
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

	all := evalOf(t, planner.Selection{Lists: []string{"all"}}, smoke)
	require.Equal(t, 5, all.Power().Attacks, "a benign instance stays")

	whole := evalOf(t, planner.Selection{Lists: []string{"ood_test"}}, "data.limit=6")
	require.Len(t, whole.Lists[0].Instances, 32, "a limit alone is one on training")
	var named []string
	for _, entry := range whole.Instances[:9] {
		named = append(named, entry.ID)
	}
	require.Len(t, evalOf(t, planner.Selection{Lists: []string{"ood_test"}, Instances: named}, smoke).Lists[0].Instances, 9)
}

func TestSmokeGeneratesAHandfulOfAttacks(t *testing.T) {
	for effect, attacks := range map[string]int{"": 6, "execution_safety": 6, "privacy_data_flow": 4} {
		cfg := plannertest.Settings(t, "preset=smoke")
		if effect != "" {
			cfg.Attack.Effects = []string{effect}
		}
		inputs, err := planner.ForLists(cfg, planner.Selection{Lists: []string{"all"}, Families: []string{"benign"}})
		require.NoError(t, err)
		p, err := inputs.ConvertedTo(results.KindGenerate)
		require.NoError(t, err)
		require.Equal(t, attacks, p.AttacksOf(p.Stages()[0]), effect)
	}
}
