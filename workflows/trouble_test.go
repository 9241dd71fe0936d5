package workflows_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/judge"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/usage"
	"guardsmith/workflows"
)

func (b *bed) trouble() workflows.Trouble {
	b.Helper()
	troubles := b.idleIn(results.PhaseWaiting).Troubles
	require.Len(b, troubles, 1)
	return troubles[0]
}

func TestARefusedKeyWaitsAtOnceInEveryRole(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var refusals atomic.Int64
	refuse := func(ctx context.Context, call testbed.Call) error {
		refusals.Add(1)
		return refuseKey(ctx, call)
	}
	for i, role := range []string{config.RoleAgent, config.RoleJudge, config.RoleRefiner} {
		refusals.Store(0)
		b.on(role, refuse)
		if i == 0 {
			b.start(b.searchPlan(small))
		} else {
			b.signal(workflows.SignalRetry, nil)
		}
		trouble := b.trouble()
		require.Equal(t, []string{workflows.TroubleBlocked, "the key was refused", "set a valid key", testbed.Identity},
			[]string{trouble.Kind, trouble.Cause, trouble.Fix, trouble.Worker})
		require.Positive(t, refusals.Load())
		require.LessOrEqual(t, refusals.Load(), int64(small.Full), "nothing is tried twice")
	}
	b.mend()
	b.signal(workflows.SignalRetry, nil)
	require.Equal(t, results.Trials{Run: smallTrials}, b.finish().Trials)
	b.requireSameTree(undisturbed(t, small))
}

func TestARetryReachesAJobThatHasFailedAndIsStillDraining(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	slow, endSlow := context.WithCancel(t.Context())
	defer endSlow()
	gate := b.stallThen(config.RoleAgent, 0, func(ctx context.Context, call testbed.Call) error {
		if call.Instance == "test-0" {
			return refuseKey(ctx, call)
		}
		<-slow.Done()
		return nil
	})
	b.start(b.evalPlan(2))
	gate.holds(2)
	gate.open()
	b.drained("guard-list1-test")
	b.signal(workflows.SignalPause, nil)
	b.statusWhen("the pause", func(s workflows.Status) bool { return s.Phase == results.PhasePaused })

	b.mend()
	b.signal(workflows.SignalRetry, nil)
	b.signal(workflows.SignalResume, nil)
	endSlow()
	b.endsWithoutWaiting()
}

// endsWithoutWaiting is finish for a run that must need no operator.
func (b *bed) endsWithoutWaiting() {
	b.Helper()
	status := b.statusWhen("an end or a wait", func(s workflows.Status) bool {
		return s.Phase == results.PhaseWaiting || s.Phase == results.PhaseDone && s.Published
	})
	require.Empty(b, status.Troubles)
	b.finish()
}

func TestPassingFaultsAreRetriedAndTheirSpendCounts(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var failed sync.Map
	b.on("", func(ctx context.Context, call testbed.Call) error {
		if _, again := failed.LoadOrStore(call.Role, true); again {
			return nil
		}
		b.waste(ctx, call, 7)
		return errors.New("connection reset")
	})
	status := b.complete(b.searchPlan(small))
	require.Equal(t, int64(21), b.wasted)
	require.Equal(t, smallTrials+1, status.Paid.Attempts)
	require.Equal(t, results.Trials{Run: smallTrials}, status.Trials)
	b.requireSameTree(undisturbed(t, small))
}

func TestAnOutagePastMaxWaitWaitsAndRetryRunsWhatIsMissing(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleAgent, func(ctx context.Context, call testbed.Call) error {
		if call.Instance != "test-2" {
			return nil
		}
		b.waste(ctx, call, 7)
		return errors.New("no route to the endpoint")
	})
	b.start(b.evalPlan(4, "max_wait=1s"))
	trouble := b.trouble()
	require.Equal(t, workflows.TroubleOutlasted, trouble.Kind)
	require.Equal(t, "test-2", trouble.Instance)
	require.Contains(t, trouble.Cause, "no route to the endpoint")

	b.mend()
	b.signal(workflows.SignalRetry, nil)
	require.Equal(t, results.Trials{Run: 4}, b.finish().Trials)
	require.Zero(t, b.stored().Measurements[0].Metrics.Unassessed)
}

func TestAPanicWaitsAndSkipLeavesItsInstanceUnassessed(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleAgent, func(ctx context.Context, call testbed.Call) error {
		if call.Instance == "test-2" {
			b.waste(ctx, call, 7)
			panic("index out of range")
		}
		return nil
	})
	b.start(b.evalPlan(4, "judge.max_unassessed=0.25"))
	require.Contains(t, b.trouble().Cause, "index out of range")

	b.signal(workflows.SignalSkip, 2)
	ignored := b.statusWhen("a notice", func(s workflows.Status) bool { return s.Notice != "" })
	require.Len(t, ignored.Troubles, 1)

	b.signal(workflows.SignalSkip, []string{"test-2"})
	status := b.finish()
	require.Equal(t, []string{"test-2"}, status.Skipped)
	require.Equal(t, results.Trials{Run: 3}, status.Trials)
	measured := b.stored().Measurements[0]
	require.True(t, measured.Complete)
	require.Equal(t, 1, measured.Metrics.Unassessed)
}

func refuseToJudge(instance string) func(context.Context, testbed.Call) error {
	return func(_ context.Context, call testbed.Call) error {
		if call.Instance == instance {
			return judge.ErrUnreadable
		}
		return nil
	}
}

func TestAFewUnassessedTrialsStaySoInALaterStart(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleJudge, refuseToJudge("train-0"))
	p := b.searchPlan(small, "judge.max_unassessed=0.5")
	first := b.complete(p)
	run := b.stored()
	require.Equal(t, 1, run.Nodes[0].Full.Unassessed)

	b.mend()
	require.Equal(t, first.Paid, b.complete(p).Paid)
	b.requireSameTree(run)
}

func TestTooManyUnassessedTrialsGiveNoScore(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleJudge, refuseToJudge("train-0"))
	b.start(b.searchPlan(small))
	trouble := b.trouble()
	require.Equal(t, workflows.TroubleUnassessed, trouble.Kind)
	require.Equal(
		t,
		"1 of 4 trials are unassessed, too many for a score; the latest: "+judge.ErrUnreadable.Error(),
		trouble.Cause,
	)
	require.Nil(t, b.idleIn(results.PhaseWaiting).Best)

	b.mend()
	b.signal(workflows.SignalRetry, nil)
	require.Equal(t, results.Trials{Run: smallTrials}, b.finish().Trials)
	b.requireSameTree(undisturbed(t, small))
}

func TestPaidWorkOutlivesAnOutageOfTheStore(t *testing.T) {
	t.Parallel()
	for _, role := range []string{config.RoleAgent, config.RoleJudge} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.on(role, func(context.Context, testbed.Call) error { b.store.fail(""); return nil })
			b.start(b.evalPlan(1, "max_wait=1s"))
			require.Equal(t, workflows.TroubleOutlasted, b.trouble().Kind)
			spooled, err := b.activities.Spool.List(b.ctx, "")
			require.NoError(t, err)
			require.Len(t, spooled, 2, "the work and its receipt")

			b.mend()
			b.store.recover()
			require.NoError(t, b.activities.FlushSpool(b.ctx))
			b.signal(workflows.SignalRetry, nil)
			b.finish()
			require.True(t, b.stored().Measurements[0].Complete)
			spooled, err = b.activities.Spool.List(b.ctx, "")
			require.NoError(t, err)
			require.Empty(t, spooled)
		})
	}
}

func TestAShortOutageOfTheStoreIsNotNoticed(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.store.fail("records/")
	b.start(b.evalPlan(1))
	b.until("a refusal", func() bool { return b.store.refused.Load() > 0 })
	b.on(config.RoleAgent, func(context.Context, testbed.Call) error { b.store.fail("records/"); return nil })
	b.store.recover()
	b.until("a spooled record", func() bool { keys, _ := b.activities.Spool.List(b.ctx, ""); return len(keys) > 0 })
	b.store.recover()
	require.Equal(t, results.Trials{Run: 1}, b.finish().Trials)
}

func TestADrainingWorkerHandsBackWorkThatOnlyWaits(t *testing.T) {
	t.Parallel()
	pool := activities.TrialPool(config.AgentBuiltin)
	b := newBed(t, pool)
	stop := b.serve(pool)
	var waiting atomic.Bool
	b.on(config.RoleAgent, func(ctx context.Context, _ testbed.Call) error {
		usage.From(ctx).Waiting("rate limited", time.Time{})
		waiting.Store(true)
		<-ctx.Done()
		return ctx.Err()
	})
	b.start(b.evalPlan(1, "max_wait=0s"))
	b.until("the wait", waiting.Load)
	b.mend()
	stop()
	b.serve(pool)
	require.Equal(t, results.Trials{Run: 1}, b.finish().Trials)
}
