package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

func TestPauseKeepsRunningTrialsAndResumeGoesOn(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.searchPlan(small))
	gate.holds(2)
	b.signal(workflows.SignalPause, "whatever comes with it")
	b.drained("n0-full")
	gate.open()
	require.Equal(t, results.Trials{Run: 2}, b.idleIn(results.PhasePaused).Trials)
	require.Equal(t, 2, b.trials())

	b.signal(workflows.SignalResume, nil)
	require.Equal(t, results.Trials{Run: smallTrials}, b.finish().Trials)
	b.requireSameTree(undisturbed(t, small))
}

func TestAPassingFaultDuringAPauseIsNoTrouble(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stallThen(
		config.RoleAgent,
		0,
		func(context.Context, testbed.Call) error { return errors.New("connection reset") },
	)
	b.start(b.evalPlan(1))
	gate.holds(1)
	b.mend()
	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	require.Empty(t, b.statusWhen("the drain", func(s workflows.Status) bool { return len(s.Jobs) == 0 }).Troubles)
	b.signal(workflows.SignalResume, nil)
	b.finish()
}

func TestStopAndCancelKeepTheBestSoFar(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*bed){
		"stop":   func(b *bed) { b.signal(workflows.SignalStop, nil) },
		"cancel": func(b *bed) { require.NoError(b, b.client.CancelWorkflow(b.ctx, b.id, "")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			gate := b.stall(config.RoleRefiner, 0)
			b.start(b.searchPlan(small))
			gate.holds(1)
			stop(b)
			b.statusWhen("the stop", func(s workflows.Status) bool { return s.Phase == results.PhaseStopping })
			gate.open()
			status := b.finish()
			require.Equal(t, results.StopOperator, status.StopReason)
			require.Equal(t, "n0", b.stored().Best)
			require.Equal(t, 1, status.Paid.Refinements, "the refinement under way is kept")
			require.Equal(t, 4, b.trials())

			b.complete(b.searchPlan(small))
			b.requireSameTree(undisturbed(t, small))
		})
	}
}

func TestAPoolWithoutAWorkerIsNamedAndHoldsUpNoSignal(t *testing.T) {
	t.Parallel()
	trialPool := activities.TrialPool(config.AgentBuiltin)
	b := newBed(t, trialPool)
	b.start(b.evalPlan(2))
	status := b.statusWhen(
		"a queue is named",
		func(s workflows.Status) bool { return len(s.Unserved) > 0 && len(s.Jobs) > 0 },
	)
	require.Equal(t, []string{activities.Queue(b.queue, trialPool)}, status.Unserved)
	b.signal(workflows.SignalPause, nil)
	b.idleIn(results.PhasePaused)
	b.signal(workflows.SignalResume, nil)
	b.statusWhen("work again", func(s workflows.Status) bool { return len(s.Jobs) > 0 })
	b.signal(workflows.SignalStop, nil)
	require.Equal(t, results.StopOperator, b.finish().StopReason)
	require.False(t, b.stored().Measurements[0].Complete)

	gate := b.stall(config.RoleAgent, 0)
	b.start(b.evalPlan(2))
	b.statusWhen("a queue is named", func(s workflows.Status) bool { return len(s.Unserved) > 0 })
	b.serve(trialPool)
	b.statusWhen("the worker is seen", func(s workflows.Status) bool { return len(s.Unserved) == 0 })
	gate.open()
	require.Equal(t, results.Trials{Run: 2}, b.finish().Trials)
}

func TestSignalsBeforeARunIsPreparedAreObeyed(t *testing.T) {
	t.Parallel()
	b := newBed(t, activities.PoolControl)
	b.start(b.evalPlan(2, "judge.max_unassessed=0.5"))
	b.signal(workflows.SignalPause, nil)
	b.signal(workflows.SignalResume, nil)
	b.signal(workflows.SignalPause, nil)
	b.store.fail("runs/")
	b.serve(activities.PoolControl)
	b.until("Prepare has failed", func() bool { return b.store.refused.Load() > 0 })
	b.signal(workflows.SignalSkip, "test-1")
	_, err := b.raise(workflows.Raise{Trials: 5})
	require.ErrorContains(t, err, "being prepared")
	b.store.recover()

	b.idleIn(results.PhasePaused)
	require.Zero(t, b.trials())
	b.signal(workflows.SignalResume, nil)
	require.Equal(t, results.Trials{Run: 1}, b.finish().Trials)
}

func TestStoppingASecondStartKeepsTheStoredTree(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.complete(b.searchPlan(small))
	first := b.stored()

	b.store.fail("runs/")
	b.start(b.searchPlan(small, "search.max_rounds=3"))
	b.signal(workflows.SignalStop, nil)
	b.store.recover()
	require.Equal(t, results.StopOperator, b.finish().StopReason)
	require.Equal(t, first.Nodes, b.stored().Nodes)
	require.Equal(t, first.HeldOut, b.stored().HeldOut)
	require.Equal(t, smallTrials, b.trials())
}

func TestReloadTakesNewLimitsAndKeepsThePause(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	first := b.start(b.evalPlan(4))
	gate.holds(2)
	b.signal(workflows.SignalReload, b.save(b.evalPlan(4)))
	require.Equal(t, results.PhaseMeasuring, b.statusWhen("an answer", func(workflows.Status) bool { return true }).Phase,
		"the plan in force restarts nothing")

	larger := b.evalPlan(4, "budget.trials=100")
	// As the command does. Prepare would otherwise do it, and so give the plan another hash.
	require.NoError(t, pastruns.FindOverlaps(b.ctx, b.archive, &larger))
	reloaded := b.save(larger)
	b.signal(workflows.SignalReload, reloaded)
	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	b.statusWhen(
		"the new plan",
		func(s workflows.Status) bool { return s.Plan == reloaded && s.Phase == results.PhasePaused },
	)
	b.signal(workflows.SignalResume, nil)
	status := b.finish()
	require.Equal(t, 100, status.Budget.Trials)
	require.Equal(t, 2, b.runs(first)[b.id])
	require.Equal(t, results.Trials{Run: 4}, status.Trials)
}

func TestPausesAndResumesTakeEffectInTheOrderSent(t *testing.T) {
	t.Parallel()
	for _, signals := range [][]string{{"resume", "pause"}, {"pause", "pause", "resume"}, {"resume", "resume", "pause"}} {
		t.Run(fmt.Sprint(signals), func(t *testing.T) {
			t.Parallel()
			// Without a control worker, all the signals reach the workflow together.
			b := newBed(t, activities.PoolControl)
			b.start(b.evalPlan(1))
			for _, name := range signals {
				b.signal(name, nil)
			}
			b.serve(activities.PoolControl)
			if signals[len(signals)-1] == workflows.SignalPause {
				b.idleIn(results.PhasePaused)
				require.Zero(t, b.trials())
				b.signal(workflows.SignalResume, nil)
			}
			b.finish()
		})
	}
}
