package restart

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/workflows"
)

type object = map[string]any

// standIn leaves the history that its workflow's id names. The releases' real workflows are tested in e2e.
func standIn(ctx workflow.Context, _ object) error {
	id := workflow.GetInfo(ctx).WorkflowExecution.ID
	switch id {
	case "todays":
		workflow.GetVersion(ctx, workflows.Marker, 1, 1)
	case "old":
		childCtx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID: "old/job", ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
		})
		workflow.ExecuteChildWorkflow(childCtx, childType, object{"run": id, "plan": "p", "work": object{"id": "job"}})
	}
	return workflow.Await(ctx, func() bool { return false })
}

// killedHalfWay is the client of a process that dies once it has ended a child.
type killedHalfWay struct {
	client.Client
}

func (k killedHalfWay) TerminateWorkflow(ctx context.Context, id, runID, why string, _ ...any) error {
	return errors.Join(k.Client.TerminateWorkflow(ctx, id, runID, why), errors.New("killed"))
}

func TestOnlyOurOldWorkflowsRestartAndOnlyOnce(t *testing.T) {
	ctx := t.Context()
	server, err := testbed.StartServer(ctx, testenv.Program(t, "temporal"), "")
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	c := server.Client()
	queue := Queue{Client: c, Namespace: client.DefaultNamespace, Name: "ours"}

	carried, err := packed.Pack(object{
		"brief": object{"plan": "p", "account": object{"limit": object{"tokens": 9}}},
		"given": "asked", "paused": true, "skipped": []string{"b"},
	})
	require.NoError(t, err)
	continued := object{"plan": "p", "continued": []byte(carried)}
	var oldWorkers []worker.Worker
	for _, name := range []string{"ours", "theirs"} {
		w := worker.New(c, name, worker.Options{})
		w.RegisterWorkflowWithOptions(standIn, workflow.RegisterOptions{Name: "Search"})
		w.RegisterWorkflowWithOptions(standIn, workflow.RegisterOptions{Name: childType})
		require.NoError(t, w.Start())
		oldWorkers = append(oldWorkers, w)
	}
	for id, started := range map[string]struct {
		queue, kind string
		input       object
	}{
		"old": {"ours", "Search", continued}, "todays": {"ours", "Search", continued},
		"elsewhere": {"theirs", "Search", continued},
		"foreign":   {"ours", "Search", object{"query": "cats"}}, "foreign-child": {"ours", childType, object{}},
	} {
		options := client.StartWorkflowOptions{ID: id, TaskQueue: started.queue}
		_, err := c.ExecuteWorkflow(ctx, options, started.kind, started.input)
		require.NoError(t, err)
	}
	// listed returns how many executions Temporal lists for a query.
	listed := func(query string) int {
		page, _ := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		return len(page.GetExecutions())
	}
	require.Eventually(t, func() bool {
		for _, id := range []string{"old", "old/job", "todays", "elsewhere", "foreign", "foreign-child"} {
			if events, _ := testbed.History(ctx, c, id, ""); !hasEndedATask(events) {
				return false
			}
		}
		return listed("ExecutionStatus = 'Running'") == 6
	}, time.Minute, 50*time.Millisecond)
	for _, w := range oldWorkers {
		w.Stop()
	}
	require.NoError(t, c.SignalWorkflow(ctx, "old", "", "skip", object{"instances": []string{"a", "b"}}))

	dying := queue
	dying.Client = killedHalfWay{c}
	_, err = dying.RestartOldRuns(ctx)
	require.ErrorContains(t, err, "killed")
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			_, err := queue.RestartOldRuns(ctx)
			assert.NoError(t, err)
		})
	}
	processes.Wait()
	restarted, err := queue.RestartOldRuns(ctx)
	require.NoError(t, err)
	assert.Empty(t, restarted)
	require.Eventually(t, func() bool {
		return listed("ExecutionStatus = 'Terminated'") == 2 && listed("ExecutionStatus = 'Running'") == 5
	}, time.Minute, 50*time.Millisecond, "the old run and its child have ended, and it has one successor")

	events, err := testbed.History(ctx, c, "old", "")
	require.NoError(t, err)
	var input workflows.Input
	require.True(t, decode(events[0].GetWorkflowExecutionStartedEventAttributes().GetInput(), &input))
	want := workflows.Input{Plan: "p", Settings: map[string]json.RawMessage{"budget.tokens": []byte("9")}}
	want, err = want.Instructed("asked", results.Instructions{Paused: true, Skipped: []string{"a", "b"}})
	require.NoError(t, err)
	assert.Equal(t, want, input)
}
