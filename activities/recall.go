package activities

import (
	"context"
	"errors"
	"math"

	"guardsmith/internal/run/budget"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// usualRace is about how many trials a variant runs on the adaptive schedule.
const usualRace = 10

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
	// Forfeit, where a search can do without the job, is its outcome if no more is paid for it.
	Forfeit *Outcome `json:"forfeit,omitempty"`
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
		var lacking Recollection
		if lacking.Need, err = a.need(ctx, p, in); err != nil {
			return Recollection{}, err
		}
		if lacking.Forfeit, err = a.forfeit(ctx, p, in.Work); err != nil {
			return Recollection{}, err
		}
		lacking.Paid, err = a.audit(ctx, in.Run)
		return lacking, err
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
		if p.Races() {
			rollOut = in.Work.K * min(usualRace, len(p.Full.Instances))
		}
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

// forfeit lets a search that races give up a refinement or a heat, and so keep its
// budget for measuring what it has gained. A heat's missing trials count as lost,
// which only steers: no figure is reported from a heat.
func (a *Activities) forfeit(ctx context.Context, p plan.Plan, work plan.Work) (*Outcome, error) {
	if !p.Races() || work.Kind != search.Refine && work.Purpose != search.PurposeRace {
		return nil, nil
	}
	rows, err := a.rows(ctx, p, work)
	if err != nil {
		return nil, err
	}
	outcome, err := outcomeOf(results.Job{Settled: true, Rows: rows})
	return &outcome, err
}
