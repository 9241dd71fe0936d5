package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"

	"guardsmith/activities/waits"
	"guardsmith/config"
	"guardsmith/internal/roster"
	"guardsmith/internal/spend"
)

const (
	lookEvery      = 3 * time.Second
	maxReportEvery = 30 * time.Second
	// maxWaits bounds the causes that are reported at once.
	maxWaits = 3
)

// WatchInput names task queues, and those of them last known to have no worker.
type WatchInput struct {
	Queues   []string `json:"queues"`
	Unserved []string `json:"unserved,omitempty"`
	Ref      Ref      `json:"ref"`
	// Spent and Waits are as last reported. A change in them is reported after ReportAfter at the soonest.
	Spent       spend.Paid      `json:"spent,omitzero"`
	Waits       []string        `json:"waits,omitempty"`
	ReportAfter config.Duration `json:"report_after,omitzero"`
}

// WatchResult is what a run would otherwise wait for without knowing it.
type WatchResult struct {
	// Unserved holds the queues without a worker.
	Unserved []string `json:"unserved,omitempty"`
	// Spent includes the work in progress, and Waits says why some of that stands still.
	Spent spend.Paid `json:"spent,omitzero"`
	Waits []string   `json:"waits,omitempty"`
}

// WatchPools returns once there is news for the workflow. It waits in an activity because
// timers would fill a history in days.
func (a *Activities) WatchPools(ctx context.Context, in WatchInput) (WatchResult, error) {
	defer heartbeating(ctx)()
	if in.Ref.fromBeforeReset(ctx) {
		// Returning wakes the workflow, which then notices the reset.
		return WatchResult{Unserved: in.Unserved}, nil
	}
	reportAt := time.Now().Add(in.ReportAfter.Std())
	for {
		seen := WatchResult{Unserved: in.Unserved, Spent: in.Spent, Waits: in.Waits}
		if in.ReportAfter > 0 && time.Now().After(reportAt) {
			a.addProgress(ctx, in.Ref, &seen)
			reportAt = time.Now().Add(min(in.ReportAfter.Std(), maxReportEvery))
		}
		// An outage of the store is reported by the work that needs it.
		unserved, err := roster.Unserved(ctx, a.Store, in.Queues)
		if err == nil {
			seen.Unserved = unserved
		}
		spentMore := seen.Spent.Tokens != in.Spent.Tokens || seen.Spent.Trials != in.Spent.Trials
		if spentMore || !slices.Equal(seen.Waits, in.Waits) || !slices.Equal(seen.Unserved, in.Unserved) {
			return seen, nil
		}
		select {
		case <-ctx.Done():
			a.noteTermination(ctx)
			return WatchResult{}, ctx.Err()
		case <-activity.GetWorkerStopChannel(ctx):
			return WatchResult{}, handBack(errHandedBack)
		case <-time.After(lookEvery):
		}
	}
}

// heartbeating keeps an activity alive until the function that it returns is called.
func heartbeating(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(heartbeatEvery):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// addProgress reads the run's spend and waits. It leaves as it was whatever cannot be read.
func (a *Activities) addProgress(ctx context.Context, ref Ref, seen *WatchResult) {
	p, err := a.plan(ctx, ref)
	if err == nil {
		ledger, err := a.ledgerOf(ref.Run).Read(ctx)
		if err == nil {
			seen.Spent = p.Priced(ledger).Answered()
		}
	}
	parent, err := a.Cluster.DescribeWorkflowExecution(ctx, ref.Run, "")
	if err != nil {
		return
	}
	pending := parent.GetPendingActivities()
	for _, child := range parent.GetPendingChildren() {
		// A child that has not begun, or has just ended, waits for nothing.
		described, _ := a.Cluster.DescribeWorkflowExecution(ctx, child.GetWorkflowId(), "")
		pending = append(pending, described.GetPendingActivities()...)
	}
	var causes []string
	for _, info := range pending {
		cause := waits.Of(info).Cause
		if cause != "" {
			causes = append(causes, readable(cause))
		}
	}
	slices.Sort(causes)
	causes = slices.Compact(causes)
	seen.Waits = causes[:min(len(causes), maxWaits)]
}

// noteTermination stores that the calling workflow was terminated, if it was and has not
// been started again. If this fails, `guardsmith status` does it.
func (a *Activities) noteTermination(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	own := activity.GetInfo(ctx).WorkflowExecution
	described, _ := a.Cluster.DescribeWorkflowExecution(ctx, own.ID, "")
	if described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		_ = a.archive().MarkTerminated(ctx, own.ID)
	}
}
