package workflows_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/interceptor"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
)

const (
	childAsked   = enums.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED
	childStarted = enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED
	childEnded   = enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_COMPLETED
)

// point chooses the workflow task to reset to: the last before the first event of
// some type, or the first after it.
type point struct {
	after bool
	event enums.EventType
}

func (p point) String() string {
	return fmt.Sprint(map[bool]string{false: "before ", true: "after "}[p.after], p.event)
}

// reset returns the id of the run that it makes.
func (b *bed) reset(id string, to point) string {
	var run string
	var task int64
	b.until("the point "+to.String(), func() bool {
		run = b.currentRun(id)
		events, err := testbed.History(b.ctx, b.client, id, run)
		require.NoError(b, err)
		mark := slices.IndexFunc(events, func(e *history.HistoryEvent) bool { return e.GetEventType() == to.event })
		for i, event := range events {
			if mark >= 0 && event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED && i > mark == to.after &&
				(task == 0 || !to.after) {
				task = event.GetEventId()
			}
		}
		return task > 0
	})
	return b.resetTo(id, run, task)
}

func (b *bed) resetTo(id, run string, task int64) string {
	reset, err := b.client.ResetWorkflowExecution(b.ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: id, RunId: run}, WorkflowTaskFinishEventId: task,
	})
	require.NoError(b, err)
	return reset.GetRunId()
}

var resetPoints = []point{
	{false, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED}, {false, childAsked}, {true, childStarted}, {true, childEnded},
}

func TestAResetWhileTrialsRunLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	// The seed's child is running, or has ended while its children's run.
	for _, passed := range []int64{1, 5} {
		for _, to := range resetPoints {
			if passed == 1 && to.event == childEnded {
				continue
			}
			t.Run(fmt.Sprint(to, " at trial ", passed), func(t *testing.T) {
				t.Parallel()
				b := newBed(t)
				gate := b.stall(config.RoleAgent, passed)
				b.start(b.searchPlan(small))
				gate.holds(2)
				b.reset(b.id, to)
				gate.open()
				b.finish()
				require.Equal(t, smallTrials, b.trials())
				b.requireSameTree(undisturbed(t, small))
			})
		}
	}
}

// handOver gives the first paid call to one worker and all later ones to another.
type handOver struct {
	interceptor.WorkerInterceptorBase
	first, second *activities.Activities
	firstCall     atomic.Pointer[context.Context]
}

type handOverCall struct {
	interceptor.ActivityInboundInterceptorBase
	*handOver
}

func (h *handOver) InterceptActivity(
	_ context.Context,
	next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	return &handOverCall{interceptor.ActivityInboundInterceptorBase{Next: next}, h}
}

func (h *handOverCall) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	worker := h.second
	if h.firstCall.CompareAndSwap(nil, &ctx) {
		worker = h.first
	}
	if refine, ok := in.Args[0].(activities.RefineInput); ok {
		return worker.Refine(ctx, refine)
	}
	trial, _ := in.Args[0].(activities.TrialInput)
	return worker.RunTrial(ctx, trial)
}

func TestPaidWorkOutlivesAResetOrATerminationAndAnotherWorkerWaitsForIt(t *testing.T) {
	t.Parallel()
	trialPool := activities.TrialPool(config.AgentBuiltin)
	for name, c := range map[string]struct {
		role, pool, workflow string
		// to is nil where the workflow is terminated.
		to    *point
		calls int64
	}{
		"a reset in a refinement":       {config.RoleRefiner, activities.PoolRefine, "", &point{true, childEnded}, 1},
		"a reset in a trial":            {config.RoleAgent, trialPool, "/n0-full", &point{true, enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED}, smallTrials},
		"a termination in a refinement": {config.RoleRefiner, activities.PoolRefine, "", nil, 1},
		"a termination in a trial":      {config.RoleAgent, trialPool, "/n0-full", nil, smallTrials},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t, c.pool)
			workers := &handOver{first: b.newWorker("first"), second: b.newWorker("second")}
			b.signIn("first")
			b.serve(c.pool, workers)
			gate := b.stall(c.role, 0)
			p := b.searchPlan(small, "jobs=1")
			b.start(p)
			gate.holds(1)
			if c.to != nil {
				b.reset(b.id+c.workflow, *c.to)
			} else {
				require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id+c.workflow, "", "by an operator"))
			}
			b.until("the first worker is told", func() bool { return (*workers.firstCall.Load()).Err() != nil })
			if c.to == nil && c.workflow == "" {
				b.start(p)
			} else if c.to == nil {
				b.trouble()
				b.signal("retry", nil)
			}
			b.until("the second worker waits", func() bool {
				require.EqualValues(t, 1, gate.stalled.Load(), "the work was begun again")
				view, _ := operator.Run{Client: b.client, ID: b.id}.View(b.ctx)
				return len(view.Waits) > 0
			})
			gate.open()
			b.finish()
			require.Equal(t, c.calls, gate.stalled.Load(), "calls begun")
			b.requireSameTree(undisturbed(t, small))
		})
	}
}

func TestAResetTriesAMendedKeyAgain(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleAgent, refuseKey)
	b.start(b.evalPlan(1))
	b.trouble()
	b.mend()
	b.reset(b.id, point{true, childEnded})
	require.Equal(t, results.Trials{Run: 1}, b.finish().Trials)
}

func TestAResetOfAnEvaluationKeepsTheLedger(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 2)
	b.start(b.evalPlan(3, "jobs=1"))
	gate.holds(1)
	b.until("two verdicts", func() bool { return b.ledger().Total().Assessments == 2 })
	b.reset(b.id+"/guard-list1-test", point{true, enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED})
	gate.open()
	require.Equal(t, 3, b.finish().Paid.Attempts)
}

func (b *bed) awaitEnd(job string) {
	_ = b.client.GetWorkflow(b.ctx, b.id+"/"+job, "").Get(b.ctx, nil)
	require.NoError(b, b.ctx.Err())
}

func TestAnOrphanStartsNoMoreTrials(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.evalPlan(6))
	gate.holds(2)
	// The new run cannot get as far as the child's id, so nobody tells the old child to drain.
	b.store.fail("runs/")
	b.reset(b.id, resetPoints[0])
	gate.open()
	b.awaitEnd("guard-list1-test")
	require.Equal(t, 2, b.trials())

	b.store.recover()
	require.Equal(t, results.Trials{Run: 6}, b.finish().Trials)
}

func TestTerminationForgetsNoSpend(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	p := b.evalPlan(4, "budget.trials=4")
	b.start(p)
	gate.holds(2)
	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
	b.drained("guard-list1-test")
	gate.open()
	b.awaitEnd("guard-list1-test")
	require.Equal(t, 2, b.trials(), "the running trials are kept")

	gate = b.stall(config.RoleAgent, 1)
	b.start(p)
	gate.holds(1)
	b.until("three verdicts", func() bool { return b.ledger().Total().Assessments == 3 })
	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id+"/guard-list1-test", "", "by an operator"))
	require.Contains(t, b.trouble().Cause, "terminated")
	gate.open()
	b.signal("retry", nil)
	require.Equal(t, 4, b.finish().Paid.Attempts)
}

func TestAResetDoesNotWaitForAChildThatEndedUnheard(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.evalPlan(4))
	gate.holds(2)
	b.until("a task after the child's start", func() bool {
		b.signal("retry", nil)
		events, _ := testbed.History(b.ctx, b.client, b.id, "")
		started := slices.IndexFunc(events, func(e *history.HistoryEvent) bool { return e.GetEventType() == childStarted })
		return started >= 0 && slices.ContainsFunc(events[started:], func(e *history.HistoryEvent) bool {
			return e.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
		})
	})
	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
	gate.open()
	b.awaitEnd("guard-list1-test")
	b.reset(b.id, point{true, childStarted})
	b.finish()
	require.Equal(t, 4, b.trials())
}
