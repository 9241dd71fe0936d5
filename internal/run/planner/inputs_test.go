package planner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/store"
)

func TestAPushedPlanTravelsWholeThroughTheStore(t *testing.T) {
	ctx, s := t.Context(), plannertest.EmptyStore(t)
	inputs, err := planner.ForSearch(plannertest.Settings(t, "data.limit=4"))
	require.NoError(t, err)
	require.NoError(t, planner.Push(ctx, s, "lab", inputs))
	p, err := planner.Pushed(ctx, s, "lab")
	require.NoError(t, err)
	require.Equal(t, inputs.Identity(), p.Identity())
	for i, entry := range p.Instances {
		instance, err := p.Instance(ctx, s, i)
		require.NoError(t, err)
		require.Equal(t, entry.Hash, instance.Hash())
	}
	require.ErrorContains(t, planner.Push(ctx, s, "../lab", inputs), "cannot be the name of a config")

	p.Format = plan.LatestFormat + 1
	newer, err := p.Save(ctx, s)
	require.NoError(t, err)
	_, err = plan.Load(ctx, s, newer)
	require.ErrorContains(t, err, "has format 4")
	require.NoError(t, store.PutJSON(ctx, s, planner.PushedKey("lab"), map[string]int{"format": 2}))
	_, err = planner.Pushed(ctx, s, "lab")
	require.ErrorContains(t, err, "has format 2")
}

func TestAnEvaluationSelectsListsAndMarksTrainingOnes(t *testing.T) {
	once := plan.Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1}
	inputs, err := planner.ForEval(plannertest.Settings(t), planner.Selection{Lists: []string{"cheap", "full", planner.HeldOutLists}, Evaluation: once})
	require.NoError(t, err)
	training := map[string]bool{}
	for _, list := range inputs.Lists {
		training[list.Name] = list.Training
	}
	require.Equal(
		t,
		map[string]bool{"cheap": true, "full": true, "id_test": false, "ood_test": false, "benign_test": false},
		training,
	)
	cells := inputs.Cells()
	require.Equal(t, []string{cells[0].Work("", "").ID}, cells[1].Work("", "").After)
	require.Empty(t, cells[2].Overlaps)

	one := inputs.Instances[inputs.Lists[2].Instances[0]].ID
	inputs, err = planner.ForEval(
		plannertest.Settings(t),
		planner.Selection{Lists: []string{planner.HeldOutLists}, Instances: []string{one}, Evaluation: once},
	)
	require.NoError(t, err)
	require.Equal(t, []plan.List{{Name: "id_test", Instances: []int{0}}}, inputs.Lists)

	for want, selection := range map[string]planner.Selection{
		"--repeats is 0":       {Lists: []string{"full"}, Evaluation: plan.Evaluation{Defenses: once.Defenses}},
		"needs a list":         {Evaluation: once},
		`names "none" twice`:   {Lists: []string{"full"}, Evaluation: plan.Evaluation{Defenses: []string{"none", "none"}, Repeats: 1}},
		"two of the lists":     {Lists: []string{"full", "full"}, Evaluation: once},
		"absent":               {Lists: []string{"absent"}, Evaluation: once},
		"--first-replicate is": {Lists: []string{"full"}, Evaluation: plan.Evaluation{Defenses: once.Defenses, Repeats: 1, FirstReplicate: -1}},
	} {
		_, err := planner.ForEval(plannertest.Settings(t), selection)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
	}
}
