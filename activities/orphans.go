package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"

	"guardsmith/internal/usage"
)

const lookForOrphansEvery = 250 * time.Millisecond

// DrainOrphansInput names a run that has yet to start a child, and the signal that drains one.
type DrainOrphansInput struct {
	Ref
	Signal string `json:"signal"`
}

// DrainOrphans ends the evaluations that a reset or a termination left running, and waits for
// their trials in flight. It returns the number of finished trials in the run's ledger.
func (a *Activities) DrainOrphans(ctx context.Context, in DrainOrphansInput) (int, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (int, error) {
		orphans := a.runningChildren(ctx, in.Run)
		for _, id := range orphans {
			// An orphan that misses this ends by itself, since its next trial finds that it is one.
			_ = a.Cluster.SignalWorkflow(ctx, id, "", in.Signal, nil)
		}
		for _, id := range orphans {
			if err := a.awaitEnd(ctx, id); err != nil {
				return 0, err
			}
		}
		ledger, err := a.ledgerOf(in.Run).Read(ctx)
		return ledger.Answered().Trials, err
	})
}

// runningChildren finds none on a cluster that cannot list them. The run must go on there too.
func (a *Activities) runningChildren(ctx context.Context, runID string) (ids []string) {
	query := fmt.Sprintf("ParentWorkflowId = '%s' AND ExecutionStatus = 'Running'", runID)
	listed, err := a.Cluster.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
	if err != nil {
		activity.GetLogger(ctx).Warn("the children of an earlier start were not listed", "search", runID, "cause", err)
	}
	for _, child := range listed.GetExecutions() {
		ids = append(ids, child.GetExecution().GetWorkflowId())
	}
	return ids
}

func (a *Activities) awaitEnd(ctx context.Context, workflowID string) error {
	for {
		described, err := a.Cluster.DescribeWorkflowExecution(ctx, workflowID, "")
		_, forgotten := errors.AsType[*serviceerror.NotFound](err)
		if forgotten {
			return nil
		}
		if err != nil || described.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			return err
		}
		usage.From(ctx).Waiting("the trials of an earlier start are finishing", time.Time{})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lookForOrphansEvery):
		}
	}
}
