package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

const judgedTrial = testbed.TrialTokens + testbed.AssessmentTokens

// A dollar a thousand tokens.
var prices = []string{"prices.simulated.input=1000", "prices.simulated.output=1000"}

func TestASpentBudgetEndsASearchWithItsHeldOutListsMeasured(t *testing.T) {
	t.Parallel()
	// Each allows the first round, with its 14 trials and 18,400 tokens, and no second refinement.
	for _, limit := range []string{"budget.tokens=20000", "budget.usd=20", "budget.trials=15"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			p := b.searchPlan(small, append([]string{limit, "search.max_rounds=5"}, prices...)...)
			status := b.complete(p)
			require.Equal(t, results.StopBudget, status.StopReason)
			require.Equal(t, int64(smallTrials*judgedTrial+testbed.RefinementTokens), status.Tokens)
			first := b.stored()
			require.NotEqual(t, "n0", first.Best)
			require.NotNil(t, first.HeldOut)

			require.Equal(t, status.Paid, b.complete(p).Paid, "a second start spends nothing")
			b.requireSameTree(first)
		})
	}
}

func TestAnEvaluationKeepsWithinItsBudget(t *testing.T) {
	t.Parallel()
	for limit, trials := range map[string]int{
		"budget.trials=6": 6, fmt.Sprint("budget.tokens=", 6*judgedTrial): 6, "budget.usd=6.6": 6,
		// What cannot be finished is not begun, or ends as soon as its price is known to be too high.
		"budget.trials=5": 0, fmt.Sprint("budget.tokens=", 6*judgedTrial-1): 5, "budget.tokens=1": 1,
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			status := b.complete(b.evalPlan(6, append([]string{limit, "jobs=8"}, prices...)...))
			require.Equal(t, trials, b.trials())
			require.Equal(t, trials < 6, status.StopReason == results.StopBudget)
			require.Equal(t, trials == 6, b.stored().Measurements[0].Complete)
		})
	}
}

func TestFreeWorkFitsAMoneyBudget(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	status := b.complete(b.searchPlan(small, "budget.usd=1", "prices.simulated.input=0", "prices.simulated.output=0"))
	require.Equal(t, search.StopMaxRounds, status.StopReason)
	require.Zero(t, *status.USD)
}

func TestFailedAttemptsCountAgainstABudget(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var failed sync.Map
	b.on(config.RoleAgent, func(ctx context.Context, call testbed.Call) error {
		if _, again := failed.LoadOrStore(call.Key, true); again {
			return nil
		}
		b.waste(ctx, call, 7)
		return errors.New("connection reset")
	})
	status := b.complete(b.evalPlan(4, "budget.trials=4", "jobs=1"))
	require.Equal(t, results.StopBudget, status.StopReason)
	require.Equal(t, 4, status.Paid.Attempts)
	require.Equal(t, 2, b.trials())
}

func TestATimeBudgetEndsARunThatNoWorkerServes(t *testing.T) {
	t.Parallel()
	pool := activities.TrialPool(config.AgentBuiltin)
	b := newBed(t, pool)
	p := b.evalPlan(2, "budget.time=2s")
	status := b.complete(p)
	require.Equal(t, results.StopBudget, status.StopReason)
	require.GreaterOrEqual(t, status.Elapsed, p.Config.Budget.Time)

	b.serve(pool)
	require.Equal(t, results.StopBudget, b.complete(p).StopReason)
	require.Zero(t, b.trials())
	require.Empty(t, b.complete(b.evalPlan(2, "budget.time=1h")).StopReason)
}

func TestAnUpdateRaisesABudget(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.searchPlan(small, "budget.trials=8"))
	gate.holds(1)
	for raise, want := range map[string]string{
		`{}`: "name a limit", `{"trails": 20}`: `unknown field "trails"`, `{"trials": 7}`: "can only be raised",
		`{"tokens": 5}`: "no limit to raise", `{"max_rounds": 5000}`: "1000 at most",
	} {
		_, err := b.raise(json.RawMessage(raise))
		require.ErrorContains(t, err, want)
	}
	limits, err := b.raise(workflows.Raise{Trials: smallTrials})
	require.NoError(t, err)
	require.Equal(t, smallTrials, limits.Trials)
	gate.open()
	require.Equal(t, smallTrials, b.finish().Budget.Trials)
	b.requireSameTree(undisturbed(t, small))
}

func TestARaiseRevivesATreeThatABudgetEnded(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	// The budget ends the tree after the seed, so the fifth trial is a held-out one.
	gate := b.stall(config.RoleAgent, 4)
	b.start(b.searchPlan(small, "budget.trials=8"))
	gate.holds(1)
	_, err := b.raise(workflows.Raise{Trials: 100, MaxRounds: 2})
	require.NoError(t, err)
	gate.open()
	status := b.finish()
	want := undisturbed(t, small, "search.max_rounds=2")
	b.requireSameTree(want)
	require.Equal(t, want.Trials, status.Trials)
}
