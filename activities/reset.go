package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/activity"
)

// fromBeforeReset reports whether an activity of the parent workflow was asked for by a
// run that has since been reset. Its input is then out of date.
func (r Ref) fromBeforeReset(ctx context.Context) bool {
	return r.Execution != "" && r.Execution != activity.GetInfo(ctx).WorkflowExecution.RunID
}

// orphaned reports whether the run no longer waits for the current activity. Temporal
// leaves children running when their parent is reset.
func (a *Activities) orphaned(ctx context.Context, ref Ref) bool {
	caller := activity.GetInfo(ctx).WorkflowExecution.ID
	if caller == ref.Run {
		return ref.fromBeforeReset(ctx)
	}
	described, err := a.Cluster.DescribeWorkflowExecution(ctx, ref.Run, "")
	if err != nil {
		// Not knowing is no reason to hold up work that was asked for.
		return false
	}
	parent := described.GetWorkflowExecutionInfo()
	return parent.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING ||
		ref.Execution != "" && ref.Execution != parent.GetExecution().GetRunId() ||
		!slices.ContainsFunc(described.GetPendingChildren(), func(child *workflowpb.PendingChildExecutionInfo) bool {
			return child.GetWorkflowId() == caller
		})
}

// callerTerminated reports whether an activity was cancelled because its run of the workflow was
// terminated, as a reset also does. The next run will ask for the same work, so it is worth finishing.
func (a *Activities) callerTerminated(ctx context.Context, cause error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](cause)
	if !gone {
		return false
	}
	own := activity.GetInfo(ctx).WorkflowExecution
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	described, _ := a.Cluster.DescribeWorkflowExecution(ctx, own.ID, own.RunID)
	return described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED
}
