package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
)

// TaskQueue is the usual task queue of the workflows. The other pools' queues are
// named after the one that a workflow was started on.
const TaskQueue = "guardsmith"

// activity names the activities by their methods. It is never called through.
var activity *activities.Activities

// Register adds the workflows to a worker or a replayer.
func Register(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	for _, kind := range results.Kinds() {
		registry.RegisterWorkflowWithOptions(workflowOf(kind), workflow.RegisterOptions{Name: kind.Workflow()})
	}
	registry.RegisterWorkflowWithOptions(evaluate, workflow.RegisterOptions{Name: evaluateType})
}

// An activity may wait out an outage for as long as max_wait says, so it is its
// heartbeat, not its length, that shows it to be alive.
const activityTimeout = 30 * 24 * time.Hour

// heartbeatTimeout is how long a dead worker's work stays lost. A real trial is
// dear, so it gets longer to ride out a stall or a restart of the server.
func heartbeatTimeout(simulated bool) time.Duration {
	if simulated {
		return 15 * time.Second
	}
	return 45 * time.Second
}

// retries have no bound here: an activity ends them itself, once its fault has
// outlasted max_wait.
func retries() *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: 30 * time.Second}
}

func queueOf(ctx workflow.Context, pool string) string {
	return activities.Queue(workflow.GetInfo(ctx).TaskQueueName, pool)
}

// paidWork is for activities that call a model. Their cancellation is waited for,
// since one that is under way finishes anyway.
func paidWork(ctx workflow.Context, pool string, simulated bool, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queueOf(ctx, pool),
		Summary:             summary,
		StartToCloseTimeout: activityTimeout,
		HeartbeatTimeout:    heartbeatTimeout(simulated),
		WaitForCancellation: true,
		RetryPolicy:         retries(),
	})
}

// bookkeeping is for heartbeating activities that only use the store.
func bookkeeping(ctx workflow.Context, simulated bool, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: activityTimeout,
		HeartbeatTimeout:    heartbeatTimeout(simulated),
		RetryPolicy:         retries(),
	})
}

// recordSpend enters in the ledger what this workflow paid for a job, and returns all that the run has paid.
func recordSpend(ctx workflow.Context, ref activities.Ref, job string) (spend.Paid, error) {
	var total spend.Paid
	in := activities.RecordSpendInput{Ref: ref, Job: job}
	ctx = bookkeeping(ctx, true, "Record the spend")
	err := workflow.ExecuteActivity(ctx, activity.RecordSpend, in).Get(ctx, &total)
	return total, err
}
