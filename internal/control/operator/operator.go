// Package operator starts, watches and steers runs through Temporal's client. It
// does nothing that Temporal's own CLI and UI cannot.
package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"guardsmith/activities"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

// ErrNotRunning means that Temporal has no running workflow of that id.
var ErrNotRunning = errors.New("is not running")

// ErrTerminated means that the workflow was ended from outside. It wraps ErrNotRunning.
var ErrTerminated = fmt.Errorf("%w: it was ended from outside", ErrNotRunning)

// ErrRefused means that the latest start of the run failed before it did any work.
var ErrRefused = errors.New("its latest start was refused")

// refusal is ErrRefused, in the words of the workflow's failure.
type refusal struct{ message string }

func (r refusal) Error() string      { return r.message }
func (refusal) Is(target error) bool { return target == ErrRefused }

// Run is a handle on one run of any kind.
type Run struct {
	Client client.Client
	ID     string
}

// Queue returns the task queue that the run was started on, or ErrNotRunning.
func (r Run) Queue(ctx context.Context) (string, error) {
	described, err := r.Client.DescribeWorkflowExecution(ctx, r.ID, "")
	if err == nil && described.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		err = ErrNotRunning
	}
	return described.GetWorkflowExecutionInfo().GetTaskQueue(), r.explain(err)
}

func (r Run) explain(err error) error {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	if missing || errors.Is(err, ErrNotRunning) {
		return fault.Inputf("%s %w", r.ID, ErrNotRunning).
			WithFix("see `guardsmith list`; the command that began a run also continues it")
	}
	return err
}

// Start starts the run on a stored plan. If it is running already, it is told to
// take the plan's limits and to go on, whatever it was waiting for.
func (r Run) Start(ctx context.Context, kind results.Kind, plan, queue, summary string) (resumed bool, err error) {
	for {
		_, err := r.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: r.ID, TaskQueue: queue, StaticSummary: summary, WorkflowExecutionErrorWhenAlreadyStarted: true,
		}, kind.Workflow(), workflows.Input{Plan: plan})
		if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return false, err
		}
		err = errors.Join(
			r.Signal(ctx, workflows.SignalReload, plan),
			r.Signal(ctx, workflows.SignalResume, nil),
			r.Signal(ctx, workflows.SignalRetry, nil),
		)
		// A run that ended just now is started anew.
		if !errors.Is(err, ErrNotRunning) {
			return true, err
		}
	}
}

// Signal sends one of the workflows' signals.
func (r Run) Signal(ctx context.Context, name string, input any) error {
	return r.explain(r.Client.SignalWorkflow(ctx, r.ID, "", name, input))
}

// Raise raises the run's limits, and returns those then in force.
func (r Run) Raise(ctx context.Context, raise workflows.Raise) (workflows.Raise, error) {
	var limits workflows.Raise
	update, err := r.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: r.ID, UpdateName: workflows.UpdateBudget, Args: []any{raise},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(ctx, &limits)
	}
	if refused, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return limits, fault.Inputf("%s", refused.Message()).WithFix("see the limits in `guardsmith status %s`", r.ID)
	}
	return limits, r.explain(err)
}

// Result waits for the run to end, and returns its last status.
func (r Run) Result(ctx context.Context) (workflows.Status, error) {
	var status workflows.Status
	err := r.Client.GetWorkflow(ctx, r.ID, "").Get(ctx, &status)
	failed, isFailure := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case isFailure && failed.Type() == activities.FailureBadInput:
		return status, fault.Inputf("%w", refusal{failed.Message()})
	case isFailure && failed.Type() == activities.FailureBlocked:
		return status, fault.New(fault.Blocked, "%w", refusal{failed.Message()})
	case temporal.IsTerminatedError(err), temporal.IsCanceledError(err), temporal.IsTimeoutError(err):
		return status, fmt.Errorf("%s %w", r.ID, ErrTerminated)
	default:
		return status, r.explain(err)
	}
}

// Running returns the task queue of each run that is running, by its id.
func Running(ctx context.Context, c client.Client) (map[string]string, error) {
	queues := map[string]string{}
	var names []string
	for _, kind := range results.Kinds() {
		names = append(names, kind.Workflow())
	}
	types := strings.Join(names, "', '")
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "ExecutionStatus = 'Running' AND WorkflowType IN ('" + types + "')",
	}
	for {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the running workflows: %w", err)
		}
		for _, execution := range page.GetExecutions() {
			queues[execution.GetExecution().GetWorkflowId()] = execution.GetTaskQueue()
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return queues, nil
		}
	}
}
