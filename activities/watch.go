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
	"go.temporal.io/sdk/temporal"

	"guardsmith/internal/control/roster"
)

const (
	lookEvery = 3 * time.Second
	// Children are lost only by a reset, which starts the watch afresh, so most looks pass them over.
	looksPerChildCheck = 20
)

// WatchInput names task queues, and those of them last known to have no worker.
type WatchInput struct {
	Queues   []string `json:"queues"`
	Unserved []string `json:"unserved,omitempty"`
	// Ref is zero from a workflow of the first release.
	Ref Ref `json:"ref,omitzero"`
}

// WatchResult is what a run would otherwise wait for without knowing it.
type WatchResult struct {
	// Unserved holds the queues without a worker.
	Unserved []string `json:"unserved,omitempty"`
	// Lost holds the ids of children that have ended, and whose end the run will never hear of.
	Lost []string `json:"lost,omitempty"`
}

// WatchPools returns as soon as a child is lost, or the queues without a worker differ
// from the known ones. It waits in an activity because timers would fill a history in days.
func (a *Activities) WatchPools(ctx context.Context, in WatchInput) (WatchResult, error) {
	defer heartbeating(ctx)()
	if in.Ref.fromBeforeReset(ctx) {
		// Returning wakes the workflow, which then notices the reset.
		return WatchResult{Unserved: in.Unserved}, nil
	}
	var suspects []*workflowpb.PendingChildExecutionInfo
	for look := 0; ; look++ {
		seen := WatchResult{Unserved: in.Unserved}
		// An outage of the store is reported by the work that needs it.
		if unserved, err := roster.Unserved(ctx, a.Store, in.Queues); err == nil {
			seen.Unserved = unserved
		}
		if look%looksPerChildCheck == 0 || len(suspects) > 0 {
			// The news of a child's end takes a moment, so it must be missing at two looks.
			ended := a.endedChildren(ctx)
			for _, child := range ended {
				if slices.ContainsFunc(suspects, func(s *workflowpb.PendingChildExecutionInfo) bool { return s.GetRunId() == child.GetRunId() }) {
					seen.Lost = append(seen.Lost, child.GetWorkflowId())
				}
			}
			suspects = ended
		}
		if len(seen.Lost) > 0 || !slices.Equal(seen.Unserved, in.Unserved) {
			return seen, nil
		}
		select {
		case <-ctx.Done():
			return WatchResult{}, ctx.Err()
		case <-activity.GetWorkerStopChannel(ctx):
			return WatchResult{}, temporal.NewApplicationErrorWithOptions(errHandedBack.Error(), FailurePassing,
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Second, Category: temporal.ApplicationErrorCategoryBenign})
		case <-time.After(lookEvery):
		}
	}
}

// endedChildren returns the children that the calling workflow waits for and that
// are not running. A reset does not replay the end of a child that outlived the old run.
// Only a workflow begun on the first release needs this: a later one restarts after a reset.
func (a *Activities) endedChildren(ctx context.Context) []*workflowpb.PendingChildExecutionInfo {
	execution := activity.GetInfo(ctx).WorkflowExecution
	// Without an answer there are no children, and a later look asks again.
	parent, _ := a.Cluster.DescribeWorkflowExecution(ctx, execution.ID, execution.RunID)
	if parent.GetWorkflowExtendedInfo().GetLastResetTime() == nil {
		return nil
	}
	var ended []*workflowpb.PendingChildExecutionInfo
	for _, child := range parent.GetPendingChildren() {
		if child.GetRunId() == "" {
			continue
		}
		described, err := a.Cluster.DescribeWorkflowExecution(ctx, child.GetWorkflowId(), "")
		_, forgotten := errors.AsType[*serviceerror.NotFound](err)
		latest := described.GetWorkflowExecutionInfo()
		if forgotten || err == nil && (latest.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || latest.GetFirstRunId() != child.GetRunId()) {
			ended = append(ended, child)
		}
	}
	return ended
}
