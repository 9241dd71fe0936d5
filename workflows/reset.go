package workflows

import (
	"go.temporal.io/sdk/workflow"
)

// wasReset reports whether an operator has reset the workflow. Its state is then that of an
// earlier moment: the tree, the clock and the troubles are all behind the store. So the
// run acts on none of it, and starts again from the store.
//
// A reset gives the workflow a new run id. Replayed code would see that id too early,
// so it is read as a side effect, which the history records whenever it changes.
func (d *driver) wasReset(ctx workflow.Context) bool {
	return recordedRunID(ctx) != d.execution
}

func recordedRunID(ctx workflow.Context) (id string) {
	current := func(ctx workflow.Context) any { return workflow.GetInfo(ctx).WorkflowExecution.RunID }
	// A string that was encoded just now can be decoded.
	_ = workflow.MutableSideEffect(ctx, "run id", current, func(a, b any) bool { return a == b }).Get(&id)
	return id
}

// restartAfterReset does not wait for the jobs in progress, which may have ended long ago.
// Paid work that is still running is finished and stored, and the next run waits for it.
func (d *driver) restartAfterReset(ctx workflow.Context) error {
	// Temporal has sent the later signals again.
	d.handleSignals(ctx)
	next := Input{Plan: d.Info.Plan}
	carried := d.restartState()
	carried.AfterReset = true
	carried.UseStoredPlan = true
	carried.Stopped = d.Stopped
	reloading := d.restart != nil && d.restart.Settings == nil
	if reloading {
		next, carried.UseStoredPlan = *d.restart, false
	}
	return continueAs(ctx, next, carried)
}
