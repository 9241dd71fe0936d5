package workflows_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"guardsmith/config"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

var everyReset = flag.Bool("every-reset", false, "reset each run at every workflow task, and not at a sample of them")

// endings run a workflow to each kind of end, and return its first run.
var endings = map[string]func(*bed) string{
	"finished under a time budget": func(b *bed) string { return b.start(b.searchPlan(small, "budget.time=1h")) },
	"stopped": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 8)
		first := b.start(b.searchPlan(small, "search.max_rounds=3"))
		gate.holds(1)
		b.signal(workflows.SignalStop, nil)
		gate.open()
		return first
	},
	"cancelled": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 8)
		first := b.start(b.searchPlan(small, "search.max_rounds=3"))
		gate.holds(1)
		require.NoError(b, b.client.CancelWorkflow(b.ctx, b.id, ""))
		gate.open()
		return first
	},
	"a race ended by its budget": func(b *bed) string {
		return b.start(
			b.searchPlan(
				testbed.Sizes{Cheap: 2, Full: 4},
				"search.schedule=adaptive",
				"search.k=1",
				"search.max_rounds=9",
				"budget.trials=12",
			),
		)
	},
	"a key refused, then a limit raised": func(b *bed) string {
		b.on(config.RoleRefiner, refuseKey)
		first := b.start(b.searchPlan(small, "search.k=1"))
		b.trouble()
		b.mend()
		_, err := b.raise(workflows.Raise{MaxRounds: 2})
		require.NoError(b, err)
		return first
	},
	"an evaluation ended by its budget": func(b *bed) string { return b.start(b.evalPlan(4, "budget.trials=3")) },
}

func TestAResetAtAnyWorkflowTaskKeepsTheTreeAndPaysNothing(t *testing.T) {
	t.Parallel()
	for name, run := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			first := run(b)
			b.finish()
			want, calls := b.stored(), len(b.calls)

			type task struct {
				id, run string
				event   int64
			}
			var tasks []task
			require.NoError(t, testbed.Walk(b.ctx, b.client, b.id, first, func(id string, events []*history.HistoryEvent) {
				run := events[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
				for _, event := range events {
					if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED && (*everyReset || id == b.id) {
						tasks = append(tasks, task{id, run, event.GetEventId()})
					}
				}
			}))
			if !*everyReset {
				// The third task is the first with a tree and a running clock, and no result yet.
				tasks = []task{tasks[2], tasks[rand.New(rand.NewPCG(1, uint64(len(name)))).IntN(len(tasks))]}
			}
			t.Log(len(tasks), "resets")
			for _, at := range tasks {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				b.ctx = ctx
				elapsed, began := b.stored().Elapsed.Std(), time.Now()
				b.resetTo(at.id, at.run, at.event)
				require.NoError(t, b.client.GetWorkflow(ctx, at.id, "").Get(ctx, nil), at)
				got := b.stored()
				require.Len(t, b.calls, calls, at)
				require.Equal(t, want.Paid, got.Paid, at)
				require.Equal(t, want.Trials, got.Trials, at)
				require.Equal(t, want.Phase, got.Phase, at)
				require.Equal(t, want.Measurements, got.Measurements, at)
				b.requireSameTree(want)
				require.LessOrEqual(t, got.Elapsed.Std()-elapsed, time.Since(began), "time before the reset was charged: %v", at)
				cancel()
			}
		})
	}
}
