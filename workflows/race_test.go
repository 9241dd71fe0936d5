package workflows_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/judge"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

func TestABudgetLetsARaceMeasureItsIncumbent(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	// The seed, one race of a single variant, and the closing evaluation.
	const limit = 4 + 4 + 4
	p := b.searchPlan(testbed.Sizes{Cheap: 2, Full: 4},
		"search.schedule=adaptive", "search.k=1", "search.max_rounds=9", fmt.Sprint("budget.trials=", limit))
	status := b.complete(p)
	require.Equal(t, results.StopBudget, status.StopReason)
	require.LessOrEqual(t, b.trials(), limit)
	require.Equal(t, "n1", status.Best.Node)
	first := b.stored()

	require.Equal(t, status.Paid, b.complete(p).Paid)
	b.requireSameTree(first)
}

func TestAHeatThatCannotBePaidForLeavesTheReserveAlone(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	// The second refinement costs so much more than the first that its heat no longer fits.
	b.on(config.RoleRefiner, func(ctx context.Context, call testbed.Call) error {
		if call.Request.Node != "n0" {
			b.waste(ctx, call, 4000)
		}
		return nil
	})
	const limit = 25_000
	status := b.complete(b.searchPlan(testbed.Sizes{Cheap: 2, Full: 4},
		"search.schedule=adaptive", "search.k=1", "search.max_rounds=9", fmt.Sprint("budget.tokens=", limit)))
	require.Equal(t, results.StopBudget, status.StopReason)
	require.LessOrEqual(t, status.Tokens, int64(limit))
	require.Equal(t, []int{2, 3}, []int{status.Paid.Refinements, status.Nodes})
	require.Equal(t, "n1", status.Best.Node)
	_, err := b.archive.Job(b.ctx, b.id, "n2-race-1")
	require.Error(t, err)
}

func TestAHeatBearsOneUnassessedTrialButNotADeadJudge(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var judged atomic.Int64
	b.on(config.RoleJudge, func(context.Context, testbed.Call) error {
		if judged.Add(1) > 4 {
			return judge.ErrUnreadable
		}
		return nil
	})
	b.start(b.searchPlan(testbed.Sizes{Cheap: 2, Full: 4}, "search.schedule=adaptive", "search.k=1"))
	trouble := b.trouble()
	require.Equal(t, []string{workflows.TroubleUnassessed, "n1-race-1"}, []string{trouble.Kind, trouble.Job})

	judged.Store(0)
	b.on(config.RoleJudge, func(context.Context, testbed.Call) error {
		if judged.Add(1) == 1 {
			return judge.ErrUnreadable
		}
		return nil
	})
	b.signal(workflows.SignalRetry, nil)
	require.Equal(t, search.StopMaxRounds, b.finish().StopReason)
	heat, err := b.archive.Job(b.ctx, b.id, "n1-race-1")
	require.NoError(t, err)
	require.True(t, heat.Settled)
	require.Equal(t, 1, heat.Unassessed())
}

func TestRacesRunOnTheRaceModelAndAllElseOnTheTarget(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	const target, cheaper = config.SimulatedModel, config.SimulatedModel + "-small"
	p := b.searchPlan(
		small,
		"search.schedule=adaptive",
		"search.race_model=small",
		"budget.usd=1000",
		"prices.simulated.input=10",
		"prices.simulated.output=10",
		"prices.simulated-small.input=1",
		"prices.simulated-small.output=1",
	)
	status := b.complete(p)
	run := b.stored()
	require.NotEqual(t, "n0", run.Best)
	require.NotNil(t, run.HeldOut)

	ranOn, raceTrials := map[string]string{}, 0
	for _, call := range b.calls {
		if ranOn[call.Key] = call.Model; call.Model == cheaper {
			raceTrials++
		}
	}
	jobs, err := b.archive.Jobs(b.ctx, b.id)
	require.NoError(t, err)
	models := map[string]map[string]bool{search.PurposeRace: {}, search.PurposeFull: {}, plan.PurposeMeasure: {}}
	for _, job := range jobs {
		for _, row := range job.Rows {
			models[job.Purpose][ranOn[row.Record]] = true
			require.Equal(t, ranOn[row.Record], run.ConfigOf(job.ID).Models.Agent.Model, job.ID)
		}
	}
	require.Equal(t, map[string]map[string]bool{
		search.PurposeRace: {cheaper: true}, search.PurposeFull: {target: true}, plan.PurposeMeasure: {target: true},
	}, models)

	raced := float64(raceTrials * testbed.TrialTokens)
	usd := (raced + 10*(float64(status.Tokens)-raced)) / 1e6
	require.InDelta(t, usd, *status.USD, 1e-9)
	require.InDelta(t, usd, *run.USD, 1e-9)

	again := b.complete(p)
	require.Equal(t, status.Tokens, again.Tokens)
	b.requireSameTree(run)
}
