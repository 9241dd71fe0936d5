package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
)

// The types of an activity's failures. Only FailurePassing is retried.
const (
	FailurePassing = "Passing"
	// FailureBlocked needs an operator: a refused key, a spent quota, a missing CLI.
	FailureBlocked = "Blocked"
	// FailureOutlasted is a passing fault that did not pass within max_wait.
	FailureOutlasted = "Outlasted"
	// FailureBudgetSpent means that the work was refused a request, since the budget is spent.
	FailureBudgetSpent = "BudgetSpent"
	// FailureBadInput fails the workflow.
	FailureBadInput = "BadInput"
	// FailureOrphaned means that the run no longer waits for this work.
	FailureOrphaned = "Orphaned"
)

// maxLosses bounds the attempts that pay for tokens and then fail, which a fault
// of the work itself would otherwise repeat for all of max_wait.
const maxLosses = 8

var (
	errOrphaned   = errors.New("the run no longer waits for this work")
	errWorkerDied = errors.New("its worker died or was stopped")
)

// Failure is the details of a failure that is not retried.
type Failure struct {
	Cause  string `json:"cause"`
	Fix    string `json:"fix"`
	Worker string `json:"worker,omitempty"`
}

// failure turns the error of an attempt into what Temporal should do about it.
func (at *attempt) failure(ctx context.Context, err error) error {
	failure := Failure{Cause: readable(err.Error()), Fix: readable(fault.FixOf(err)), Worker: at.activities.Worker}
	activity.GetLogger(ctx).Warn("attempt failed", "search", at.ref.Run, "job", at.job, "cause", failure.Cause)
	kind := FailureOutlasted
	switch {
	case errors.Is(err, errBudgetSpent):
		kind = FailureBudgetSpent
	case errors.Is(err, errOrphaned):
		kind = FailureOrphaned
	case fault.ClassOf(err) != fault.Passing:
		kind = FailureBlocked
	case at.beat.Losses >= maxLosses:
		failure.Cause = fmt.Sprintf("%d paid attempts failed, the last with: %s", at.beat.Losses, failure.Cause)
	case errors.Is(err, endpoint.ErrOutlasted):
	case time.Since(at.beat.FailingSince) >= at.ref.MaxWait.Std():
		failure.Cause = fmt.Sprintf("still failing after %s: %s", at.ref.MaxWait.Std(), failure.Cause)
	default:
		return temporal.NewApplicationError(failure.Cause, FailurePassing)
	}
	if failure.Fix == "" {
		failure.Fix = "mend the cause; `guardsmith doctor` on the worker checks the usual ones"
	}
	return temporal.NewNonRetryableApplicationError(failure.Cause, kind, nil, failure)
}

// handBack ends an attempt through no fault of its work, so that another worker soon takes it.
func handBack(cause error) error {
	return temporal.NewApplicationErrorWithOptions(cause.Error(), FailurePassing,
		temporal.ApplicationErrorOptions{
			NextRetryDelay: time.Second, Category: temporal.ApplicationErrorCategoryBenign,
		})
}

// readable makes text fit for a history: short, on one line and inert.
func readable(text string) string { return escape.Clip(escape.Line(text), 1000) }
