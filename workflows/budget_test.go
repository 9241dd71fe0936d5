package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/usage"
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
		// A budget that cannot pay for the whole list pays for part of it.
		"budget.trials=5": 5, fmt.Sprint("budget.tokens=", 6*judgedTrial-1): 5, "budget.tokens=1": 1,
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
		`{"tokens": 5}`: "no limit to raise", `{"max_rounds": 5000}`: "from 0 to 1000",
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

// request spends tokens as a model's client does, unless the budget refuses it.
func (b *bed) request(ctx context.Context, role string, tokens int64) error {
	charge, err := usage.From(ctx).Begin(ctx, role, 1)
	if err != nil {
		return err
	}
	charge(usage.Tokens{Input: tokens}, false)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wasted += tokens
	return nil
}

// requests makes a hook that sends so many requests of some size.
func (b *bed) requests(count int, tokens int64) func(context.Context, testbed.Call) error {
	return func(ctx context.Context, call testbed.Call) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = b.request(ctx, call.Role, tokens)
		}
		return err
	}
}

func TestACheapFirstTrialDoesNotLetAllJobsStart(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	const limit = 110_000
	var begun atomic.Int64
	b.on(config.RoleAgent, func(ctx context.Context, call testbed.Call) error {
		if begun.Add(1) == 1 {
			return nil
		}
		return b.requests(5, 4000)(ctx, call)
	})
	status := b.complete(b.evalPlan(32, "jobs=32", fmt.Sprint("budget.tokens=", limit)))
	require.Equal(t, results.StopBudget, status.StopReason)
	require.LessOrEqual(t, status.Tokens, int64(limit))
	require.Equal(t, 6, b.trials(), "all that the budget can pay for")
	require.Zero(t, status.Paid.CutOff)
}

func TestTheLimitCutsOffDearWorkInEveryRoleAndResumingRunsItAgain(t *testing.T) {
	t.Parallel()
	const limit, each = 100_000, 7000
	for role, cutOff := range map[string]int{config.RoleAgent: 1, config.RoleJudge: 0, config.RoleRefiner: 1} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.on(role, b.requests(70, each))
			status := b.complete(b.searchPlan(small, fmt.Sprint("budget.tokens=", limit)))
			require.Equal(t, results.StopBudget, status.StopReason)
			require.Empty(t, status.Troubles)
			require.Equal(t, cutOff, status.Paid.CutOff)
			require.Equal(t, float64(status.Tokens-limit), status.OverBudget.Tokens)
			require.Less(t, status.OverBudget.Tokens, float64(each), "one request was in flight")
			require.Equal(t, 1, status.Nodes)
			require.Equal(t, role == config.RoleRefiner, status.Best != nil, "work that was cut off is not scored")
			require.Contains(t, strings.Join(figure.Cautions(b.stored()), " "), "The spend passed the budget by")

			b.mend()
			b.complete(b.searchPlan(small, "budget.tokens=1000000"))
			b.requireSameTree(undisturbed(t, small))
		})
	}
}

func TestARaiseReachesWorkThatIsUnderWay(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stallThen(config.RoleAgent, 0, b.requests(3, 4000))
	b.start(b.evalPlan(1, "budget.tokens=5000"))
	gate.holds(1)
	_, err := b.raise(workflows.Raise{Tokens: 50_000})
	require.NoError(t, err)
	b.statusWhen("the raise is published", func(s workflows.Status) bool { return s.Published })
	gate.open()
	require.Zero(t, b.finish().Paid.CutOff)
	require.True(t, b.stored().Measurements[0].Complete)
}

func TestTimeIsNotChargedWhileNoWorkerRunsTheWorkflow(t *testing.T) {
	t.Parallel()
	b := newBed(t, activities.PoolControl)
	stop := b.serve(activities.PoolControl)
	gate := b.stall(config.RoleAgent, 0)
	began := time.Now()
	b.start(b.evalPlan(1, "budget.time=5m"))
	gate.holds(1)
	stop()
	const down = 8 * time.Second
	time.Sleep(down)
	b.serve(activities.PoolControl)
	gate.open()
	require.LessOrEqual(t, b.finish().Elapsed.Std(), time.Since(began)-down)
}

func TestTheLimitCutsOffATrialsMonitor(t *testing.T) {
	t.Parallel()
	const each = 7000
	b := newBed(t)
	b.on(config.RoleAgent, func(ctx context.Context, _ testbed.Call) error {
		return b.requests(70, each)(ctx, testbed.Call{Role: config.RoleMonitor})
	})
	status := b.complete(b.evalPlan(1, "budget.tokens=100000"))
	require.Equal(t, results.StopBudget, status.StopReason)
	require.Equal(t, 1, status.Paid.CutOff)
	require.Less(t, status.OverBudget.Tokens, float64(each), "one request was in flight")
	require.Zero(t, b.trials())
}

func TestAGridsMoneyBudgetCountsEachModelAtItsOwnPrice(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	// A trial of the second model costs a dollar, and all else next to nothing.
	p := b.evalPlan(6, "budget.usd=3.5", "jobs=8",
		"prices.simulated.input=0.001", "prices.simulated.output=0", "prices.dear.input=1000", "prices.dear.output=0")
	cheap, dear := results.VictimOf(p.Config), results.VictimOf(p.Config)
	dear.Model = "dear"
	p.Grid = plan.Grid{Guards: []plan.GridGuard{{Name: "seed", Hash: p.Guard}}, Victims: []results.Victim{cheap, dear}}
	status := b.complete(p)
	require.Equal(t, results.StopBudget, status.StopReason)
	require.InDelta(t, 3, *status.USD, 0.001)
}
