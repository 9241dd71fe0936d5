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
func (s *supervisor) wasReset(ctx workflow.Context) bool {
	return recordedRunID(ctx) != s.execution
}

func recordedRunID(ctx workflow.Context) (id string) {
	current := func(ctx workflow.Context) any { return workflow.GetInfo(ctx).WorkflowExecution.RunID }
	// A string that was encoded just now can be decoded.
	_ = workflow.MutableSideEffect(ctx, "run id", current, func(a, b any) bool { return a == b }).Get(&id)
	return id
}

// restartAfterReset does not wait for the jobs in progress, which may have ended long ago.
// Paid work that is still running is finished and stored, and the next run waits for it.
func (s *supervisor) restartAfterReset(ctx workflow.Context) error {
	// Temporal has sent the later signals again.
	s.handleSignals(ctx)
	next, carried := Input{Plan: s.Info.Plan}, s.restartState()
	carried.AfterReset, carried.UseStoredPlan = true, true
	if reloading := s.restart != nil && s.restart.Settings == nil; reloading {
		next, carried.UseStoredPlan = *s.restart, false
	}
	if s.stopped() {
		carried.Halted = s.Halted
	}
	return continueAs(ctx, next, carried)
}
