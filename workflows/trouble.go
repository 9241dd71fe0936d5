package workflows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"guardsmith/activities"
	"guardsmith/internal/escape"
	"guardsmith/internal/output/figure"
)

// The kinds of trouble.
const (
	// TroubleBlocked will not pass by itself: a refused key, a spent quota, a missing CLI.
	TroubleBlocked = "blocked"
	// TroubleOutlasted is an outage that did not pass within max_wait.
	TroubleOutlasted = "outlasted"
	// TroubleUnassessed is an evaluation with too many trials that have no verdict, or that faults spoiled.
	TroubleUnassessed = "unassessed"
)

// Trouble is why a job waits for an operator, who answers with retry, skip or stop.
type Trouble struct {
	Kind string `json:"kind"`
	Job  string `json:"job"`
	// Instance and Worker are set where one trial failed.
	Instance string `json:"instance,omitempty"`
	Worker   string `json:"worker,omitempty"`
	Cause    string `json:"cause"`
	Fix      string `json:"fix"`
}

// Distinct merges the troubles that have one cause, as every job has when a key is refused.
// A merged trouble names its jobs, and no instance.
func Distinct(troubles []Trouble) (distinct []Trouble) {
	var jobs []int
	for _, trouble := range troubles {
		i := slices.IndexFunc(distinct, func(t Trouble) bool { return t.Cause == trouble.Cause })
		if i < 0 {
			distinct = append(distinct, trouble)
			jobs = append(jobs, 1)
		} else {
			jobs[i]++
		}
	}
	for i, count := range jobs {
		if count > 1 {
			distinct[i].Job += " and " + figure.Count(count-1, "other job")
			distinct[i].Instance = ""
		}
	}
	return distinct
}

// Advice says what failed and what to do about it, once for each of the first few causes.
func Advice(runID string, troubles []Trouble) (advice []string) {
	distinct := Distinct(troubles)
	for _, trouble := range distinct[:min(len(distinct), maxShownTroubles)] {
		advice = append(advice, fmt.Sprintf("%s failed: %s. To do: %s; then `guardsmith retry %s`.",
			trouble.Job, strings.TrimSuffix(trouble.Cause, "."), strings.TrimSuffix(trouble.Fix, "."), runID))
	}
	return advice
}

// blocksAllJobs reports whether the fault that stopped one job would stop the others too.
func (t Trouble) blocksAllJobs() bool { return t.Kind != TroubleUnassessed }

// interrupted reports whether a step ended because it was no longer wanted. One
// that fails after it was cancelled is not retried, whatever its fault.
func interrupted(err error) bool {
	failed, ok := errors.AsType[*temporal.ActivityError](err)
	if ok && failed.RetryState() == enums.RETRY_STATE_CANCEL_REQUESTED {
		return true
	}
	return failedAs(err, activities.FailureOrphaned) || temporal.IsCanceledError(err)
}

func budgetSpent(err error) bool { return failedAs(err, activities.FailureBudgetSpent) }

func failedAs(err error, kind string) bool {
	failed, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failed.Type() == kind
}

func troubleOf(job string, err error) Trouble {
	trouble := Trouble{
		Kind: TroubleBlocked, Job: job, Cause: escape.Clip(escape.Line(err.Error()), 1000),
		Fix: "see the job's history in Temporal's UI",
	}
	var failure activities.Failure
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.Details(&failure) == nil {
		trouble.Cause = failure.Cause
		trouble.Fix = failure.Fix
		trouble.Worker = failure.Worker
		if failed.Type() == activities.FailureOutlasted {
			trouble.Kind = TroubleOutlasted
		}
	}
	return trouble
}

func tooManyUnassessed(job string, outcome activities.JobResult, problem string) *Trouble {
	spoiled := outcome.Reasons
	if len(spoiled) > 0 {
		return &Trouble{
			Kind: TroubleUnassessed, Job: job,
			Cause: fmt.Sprintf("faults spoiled %d of %d trials, too many for a score: %s",
				spoiled.Total(), outcome.Trials, spoiled),
			Fix: spoiled.Sorted()[0].Fix() + "; retry runs only those trials again, " +
				"but a change to the agent's or the trial's settings runs them all",
		}
	}
	cause := fmt.Sprintf("%d of %d trials are unassessed, too many for a score", outcome.Unassessed, outcome.Trials)
	allowMore := ", or raise judge.max_unassessed"
	if outcome.NoFigure {
		allowMore = ""
	}
	fix := "mend or change the judge" + allowMore + "; the trials themselves are stored"
	if problem != "" {
		cause += "; the latest: " + problem
	}
	return &Trouble{Kind: TroubleUnassessed, Job: job, Cause: cause, Fix: fix}
}

// ownFailure makes an activity's refusal the workflow's own, so that Temporal's
// tools show its message first.
func ownFailure(err error) error {
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return temporal.NewNonRetryableApplicationError(failed.Message(), failed.Type(), nil)
	}
	return err
}
