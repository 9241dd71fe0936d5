package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
)

func sampleAs(t *testing.T, kind results.Kind, changes ...string) plan.Plan {
	p, err := plannertest.SampleSearch(t, changes...).ConvertedTo(kind)
	require.NoError(t, err)
	return p
}

func TestTheSplitOfAGeneratedDatasetIsCheckedAndNamesItsRun(t *testing.T) {
	_, err := plannertest.SampleSearch(
		t,
		"attack.effects=secret_access",
		"attack.ood_families=execution_safety",
	).ConvertedTo(results.KindGenerate)
	require.ErrorContains(t, err, `no effect is of the family "execution_safety"`)

	for _, change := range []string{"attack.ood_families=execution_safety", "attack.test_share=0.5"} {
		require.NotEqual(
			t,
			sampleAs(t, results.KindGenerate).Identity(),
			sampleAs(t, results.KindGenerate, change).Identity(),
			change,
		)
	}
}

func TestAHardeningKnowsItsTrainingDataAndItsPower(t *testing.T) {
	p := sampleAs(t, results.KindHarden)
	stages := p.Stages()
	marked := func(stage plan.Stage) results.Measurement {
		m := results.Measurement{Guard: "winner", Defense: config.DefenseGuard}
		p.MarkTry(&m, stage)
		return m
	}
	require.True(t, marked(stages[0]).Training)
	require.False(t, marked(stages[len(stages)-1]).Training)

	p.Overlaps = map[string]plan.Overlap{p.Guard: {Searches: []string{"earlier"}, Instances: p.Lists[0].Instances[:1]}}
	require.Equal(t, 1, marked(stages[len(stages)-1]).TrainedOn, "the winner inherits what shaped the seed")
	require.Len(t, p.OverlapWarnings(), 1)

	require.Equal(t, plannertest.SampleSearch(t).Power().Attacks, p.Power().Attacks)
	require.Equal(t, 1, p.Power().Repeats)
}

func TestTheSmokePresetAttacksOnlyAHandful(t *testing.T) {
	heldOutAttacks := func(p plan.Plan) int { return p.AttacksOf(plan.Stage{}) }
	for _, kind := range []results.Kind{results.KindAttack, results.KindHarden} {
		p := sampleAs(t, kind, "preset=smoke")
		require.Equal(t, 4, heldOutAttacks(p))
		require.Len(t, p.InstancesOf(plan.Stage{}), 6)
		require.Contains(t, p.Notes, "the limit of 6 leaves 2 of the 32 rows of list ood_test")
		require.Equal(t, 84, heldOutAttacks(sampleAs(t, kind, "data.limit=6")), "a limit alone is one on training")
	}
}
