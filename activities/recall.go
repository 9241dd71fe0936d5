package activities

import (
	"context"
	"errors"
	"math"

	"guardsmith/internal/budget"
	"guardsmith/internal/plan"
	"guardsmith/internal/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// RecallInput asks what the store already holds of a job.
type RecallInput struct {
	Ref
	Work plan.Work `json:"work"`
	Skip []string  `json:"skip,omitempty"`
	// Budgeted asks for Need and Paid as well.
	Budgeted bool `json:"budgeted,omitempty"`
}

// Recollection is a job that is settled, or else what it still needs.
type Recollection struct {
	Outcome
	// Reused counts a settled job's records.
	Reused int          `json:"reused,omitempty"`
	Need   budget.Need  `json:"need,omitzero"`
	Paid   results.Paid `json:"paid,omitzero"`
}

// Recall looks a job up. It lets a search that is started again, or reset, walk
// through its finished jobs at no cost.
func (a *Activities) Recall(ctx context.Context, in RecallInput) (Recollection, error) {
	return unpaid(ctx, a, in.Ref, func(ctx context.Context) (Recollection, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return Recollection{}, err
		}
		job, settled, err := a.settled(ctx, p, in.Run, in.Work)
		if err != nil {
			return Recollection{}, err
		}
		// No later step depends on a measurement, so its gaps can be tried again and its costs priced anew.
		if settled && in.Work.Purpose != plan.PurposeMeasure {
			outcome, err := outcomeOf(job)
			return Recollection{Outcome: outcome, Reused: job.Records()}, err
		}
		if !in.Budgeted {
			return Recollection{}, nil
		}
		need, err := a.need(ctx, p, in)
		if err != nil {
			return Recollection{}, err
		}
		paid, err := a.audit(ctx, in.Run)
		return Recollection{Need: need, Paid: paid}, err
	})
}

// settled returns the stored job that answers for some work, if there is one.
func (a *Activities) settled(ctx context.Context, p plan.Plan, runID string, work plan.Work) (results.Job, bool, error) {
	job, err := a.archive().Job(ctx, runID, work.ID)
	if errors.Is(err, store.ErrNotFound) {
		return results.Job{}, false, nil
	}
	return job, job.Settled && job.Key == work.Key(p), err
}

func (a *Activities) need(ctx context.Context, p plan.Plan, in RecallInput) (budget.Need, error) {
	if in.Work.Kind == search.Refine {
		// Variants are worth nothing unless one of them, at least, can be tried.
		rollOut := len(p.Cheap.Instances)
		return budget.Need{Refinements: 1, Trials: rollOut, Assessments: rollOut}, nil
	}
	page, err := a.survey(ctx, p, SurveyInput{Work: in.Work, Skip: in.Skip, Limit: math.MaxInt32})
	need := budget.Need{Assessments: len(page.Missing)}
	for _, missing := range page.Missing {
		if !missing.Recorded {
			need.Trials++
		}
	}
	return need, err
}
