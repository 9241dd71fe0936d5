package workflows_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

// shortPages makes ListMissingTrials answer with two trials at a time, where it would give 500.
type shortPages struct {
	interceptor.WorkerInterceptorBase
	interceptor.ActivityInboundInterceptorBase
}

func (*shortPages) InterceptActivity(
	_ context.Context,
	next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	return &shortPages{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}}
}

func (s *shortPages) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	if list, ok := in.Args[0].(activities.ListMissingTrialsInput); ok {
		list.Limit = 2
		in.Args[0] = list
	}
	return s.Next.ExecuteActivity(ctx, in)
}

func newBedWithShortPages(t *testing.T) *bed {
	b := newBed(t, activities.PoolControl)
	b.serve(activities.PoolControl, &shortPages{})
	return b
}

// lengthenHistory takes the run's history past the size at which it continues as new.
func (b *bed) lengthenHistory() {
	for range 9 {
		b.signal(workflows.SignalRetry, strings.Repeat(" ", 1<<20))
		// A query makes the workflow take the signal in, so that the server need not buffer many.
		b.statusWhen("an answer", func(workflows.Status) bool { return true })
	}
}

// runs counts the runs of each workflow, from a first run on.
func (b *bed) runs(first string) map[string]int {
	runs := map[string]int{}
	require.NoError(
		b,
		testbed.Walk(b.ctx, b.client, b.id, first, func(id string, _ []*history.HistoryEvent) { runs[id]++ }),
	)
	return runs
}

func (b *bed) currentRun(id string) string {
	described, err := b.client.DescribeWorkflowExecution(b.ctx, id, "")
	require.NoError(b, err)
	return described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
}

func TestAnEvaluationContinuesAsNewPageByPage(t *testing.T) {
	t.Parallel()
	b := newBedWithShortPages(t)
	gate := b.stall(config.RoleAgent, 4)
	first := b.start(b.evalPlan(7, "budget.tokens=77000"))
	gate.holds(2)
	answer, err := b.client.QueryWorkflow(b.ctx, b.id+"/guard-list1-test", "", workflows.QueryStatus)
	require.NoError(t, err)
	var progress workflows.Progress
	require.NoError(t, answer.Get(&progress))
	require.Equal(t, []int{4, 7, 2}, []int{progress.Done, progress.Total, progress.Running})

	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	require.Equal(t, results.Trials{Run: 6}, b.idleIn(results.PhasePaused).Trials)
	b.signal(workflows.SignalResume, nil)
	require.Equal(t, results.Trials{Run: 7}, b.finish().Trials)
	require.True(t, b.stored().Measurements[0].Complete)
	require.Equal(t, 5, b.runs(first)[b.id+"/guard-list1-test"], "three pages before the pause, and two after it")
}

func TestAResetKeepsTheWorkOfAChildThatContinuedAsNew(t *testing.T) {
	t.Parallel()
	b := newBedWithShortPages(t)
	gate := b.stall(config.RoleAgent, 2)
	b.start(b.evalPlan(5))
	gate.holds(2)
	b.reset(b.id, point{true, childStarted})
	gate.open()
	require.Equal(t, 5, b.finish().Paid.Trials)
}

func TestASearchContinuesAsNewAndLosesNoSignal(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleRefiner, 0)
	first := b.start(b.searchPlan(small))
	gate.holds(1)
	b.lengthenHistory()
	b.signal(workflows.SignalPause, nil)
	require.Equal(t, first, b.currentRun(b.id), "the refinement in progress is waited for")

	gate.open()
	var skipped []string
	b.until("the next run", func() bool {
		continued := b.currentRun(b.id) != first
		// A run takes only so many skips, however long it needs to continue.
		if len(skipped) < 100 {
			skipped = append(skipped, fmt.Sprintf("absent-%04d", len(skipped)))
			b.signal(workflows.SignalSkip, skipped[len(skipped)-1])
		}
		return continued
	})
	b.statusWhen("every skip", func(s workflows.Status) bool { return slices.Equal(skipped, s.UnknownSkips) })
	paused := b.idleIn(results.PhasePaused)
	require.Equal(t, results.Trials{Run: 4}, paused.Trials)

	b.signal(workflows.SignalResume, nil)
	require.Equal(t, results.Trials{Run: smallTrials}, b.finish().Trials)
	b.requireSameTree(undisturbed(t, small))
	require.Equal(t, 2, b.runs(first)[b.id])
}
