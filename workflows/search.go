// Package workflows holds Guardsmith's deterministic code. Search and Measure decide
// what to run, and their child Evaluate fans trials and verdicts out as activities.
package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/results"
)

// TaskQueue is the usual task queue of the workflows. The other pools' queues are
// named after the one that a workflow was started on.
const TaskQueue = "guardsmith"

// Search evolves a guard, and then measures the seed and the winner on the
// held-out lists. It returns its last status; the results are in the store.
func Search(ctx workflow.Context, in Input) (Status, error) {
	return supervise(ctx, results.KindSearch, in)
}

// Measure evaluates one guard on the lists and under the defences of a stored
// plan. It answers to the same query, signals and update as Search.
func Measure(ctx workflow.Context, in Input) (Status, error) {
	return supervise(ctx, results.KindEval, in)
}

func supervise(ctx workflow.Context, kind results.Kind, in Input) (Status, error) {
	if in.problem != nil {
		return Status{}, temporal.NewNonRetryableApplicationError(in.problem.Error(), activities.FailureBadInput, nil)
	}
	s, err := newSupervisor(ctx, kind, in)
	if err != nil {
		return Status{}, err
	}
	if err := s.listen(ctx); err != nil {
		return Status{}, err
	}
	if s.Brief == nil {
		if err := s.prepare(ctx, in); err != nil {
			return Status{}, err
		}
	}
	// Cancelling the workflow is taken as a stop, so it must not cancel the work.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return s.run(ctx)
}
