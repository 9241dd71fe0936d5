package workload

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

func estimateOf(t *testing.T, p plan.Plan) Estimate {
	estimate, err := EstimateOf(p)
	require.NoError(t, err)
	return estimate
}

func TestTheEstimateAddsUpByHand(t *testing.T) {
	p := planOf(t, results.KindSearch, "search.max_rounds=2", "judge.votes=3",
		"prices.m1.input=1", "prices.m1.output=1")
	p.Cheap.Instances, p.Full.Instances = []int{0, 1}, []int{0, 1, 2, 3, 4}
	p.Lists = []plan.List{{Name: "test", Instances: []int{5, 6, 7}}}
	estimate := estimateOf(t, p)
	const trials = 5 + 2*(3*2+5) + 2*3
	require.Equal(t, []int{trials, 6, 2}, []int{estimate.Trials, estimate.HeldOut, estimate.Refinements})
	require.Equal(t, int64(trials*(190_000+3*10_500)+2*400_000), *estimate.Tokens)
	require.InDelta(t, float64(*estimate.Tokens)/1e6, *estimate.USD, 1e-9)

	require.Nil(t, estimateOf(t, planOf(t, results.KindSearch)).USD, "no price is known")
	require.Nil(t, estimateOf(t, planOf(t, results.KindSearch, "offline=true")).Tokens)
}

func TestTheEstimatePricesEachModelOfAGridAsItsOwn(t *testing.T) {
	prices := []string{"prices.m1.input=1", "prices.m1.output=1", "prices.m2.input=10", "prices.m2.output=10"}
	grid := evalPlan(t, []string{"m1", "m2"}, prices...)
	each := float64(grid.Cells()[0].Trials)
	require.InDelta(t, each*(0.19+1.9+2*0.0105), *estimateOf(t, grid).USD, 1e-9)
	require.Nil(t, estimateOf(t, evalPlan(t, []string{"m1", "m3"}, prices...)).USD)
}

func TestTheEstimatePricesRacesAtTheirOwnModel(t *testing.T) {
	p := planOf(t, results.KindSearch, "search.schedule=adaptive", "search.race_model=small",
		"prices.m1.input=10", "prices.m1.output=10", "prices.small.input=1", "prices.small.output=1")
	p, err := pastruns.Continuing(t.Context(), nil, p, results.Run{})
	require.NoError(t, err)
	raced := int64(begin(t, p).Progress().Tree.Estimate().OnRaceModel)
	require.Positive(t, raced)
	estimate := estimateOf(t, p)
	tokens := *estimate.Tokens
	require.InDelta(t, float64(10*tokens-9*raced*AssumedTrialTokens)/1e6, *estimate.USD, 1e-6)
}
