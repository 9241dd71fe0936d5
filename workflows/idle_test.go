package workflows_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

func TestIdleSlotsMeasureTheSeedWhileTheRefinerWorks(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"budget.tokens=0", "budget.tokens=1000000000"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			refiner := b.stall(config.RoleRefiner, 0)
			b.start(b.searchPlan(small, "jobs=8", limit))
			b.until("the seed's held-out trials", func() bool { return b.trials() == small.Full+small.HeldOut })
			refiner.open()
			b.finish()
			require.Equal(t, smallTrials, b.trials())
			b.requireSameTree(undisturbed(t, small))
		})
	}
}

func TestIdleSlotsLeaveATightBudgetToTheSearch(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	refiner := b.stall(config.RoleRefiner, 0)
	b.start(b.searchPlan(small, "jobs=8", fmt.Sprint("budget.trials=", smallTrials)))
	status := b.statusWhen("the refinement", func(s workflows.Status) bool { return len(s.Jobs) > 0 && s.Best != nil })
	require.Len(t, status.Jobs, 1)
	require.Equal(t, small.Full, b.trials())
	refiner.open()
	b.finish()
}

func TestTroubleInIdleSlotsDoesNotStopTheSearch(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var refused atomic.Bool
	refinerMayEnd := make(chan struct{})
	b.on("", func(ctx context.Context, call testbed.Call) error {
		if strings.HasPrefix(call.Instance, "held") {
			refused.Store(true)
			return fault.New(fault.Blocked, "the key was refused")
		}
		if call.Role == config.RoleRefiner {
			select {
			case <-refinerMayEnd:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})
	b.start(b.searchPlan(small, "jobs=8"))
	b.until("a held-out trial", refused.Load)
	status := b.statusWhen("the end of its job", func(s workflows.Status) bool { return len(s.Jobs) == 1 })
	require.Empty(t, status.Troubles)
	close(refinerMayEnd)

	require.NotEmpty(t, b.idleIn("waiting").StopReason, "the search has finished")
	b.mend()
	b.signal(workflows.SignalRetry, nil)
	b.finish()
	b.requireSameTree(undisturbed(t, small))
}

// A job in idle slots is drained and goes on many times, as this one does once.
func TestAJobThatGoesOnDoesNotShowItsOwnTrialsAsReused(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.evalPlan(4))
	gate.holds(2)
	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	b.idleIn(results.PhasePaused)

	gate = b.stall(config.RoleAgent, 0)
	b.signal(workflows.SignalResume, nil)
	gate.holds(2)
	var view operator.View
	b.until("the evaluation's progress", func() bool {
		view, _ = operator.Run{Client: b.client, ID: b.id}.View(b.ctx)
		return len(view.Evaluations) == 1
	})
	require.Equal(t, results.Trials{Run: 2}, view.Trials)
	gate.open()
	b.finish()
}
