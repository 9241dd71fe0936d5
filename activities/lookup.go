package activities

import (
	"context"
	"errors"
	"math"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// usualRace is about how many trials a variant runs on the adaptive schedule.
const usualRace = 10

// LookUpJobInput asks what the store already holds of a job.
type LookUpJobInput struct {
	Ref
	Work plan.Work `json:"work"`
	Skip []string  `json:"skip,omitempty"`
	// Budgeted asks for Need and Paid as well.
	Budgeted bool `json:"budgeted,omitempty"`
}

// LookUpJobResult is a job that is settled, or else what it still needs.
type LookUpJobResult struct {
	JobResult
	// Reused counts a settled job's records.
	Reused int        `json:"reused,omitempty"`
	Need   spend.Need `json:"need,omitzero"`
	Paid   spend.Paid `json:"paid,omitzero"`
	// Forfeit, where a search can do without the job, is its outcome if no more is paid for it.
	Forfeit *JobResult `json:"forfeit,omitempty"`
}

// LookUpJob looks a job up. It lets a search that is started again, or reset, walk
// through its finished jobs at no cost.
func (a *Activities) LookUpJob(ctx context.Context, in LookUpJobInput) (LookUpJobResult, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (LookUpJobResult, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return LookUpJobResult{}, err
		}
		job, settled, err := a.settled(ctx, p, in.jobsID(), in.Work)
		if err != nil {
			return LookUpJobResult{}, err
		}
		// No later step depends on a measurement, so its gaps can be tried again and its costs priced anew.
		// A gate's batches are taken anew too, so that it always decides on what the store now holds.
		if settled && in.Work.Purpose != plan.PurposeMeasure && !plan.IsGatePurpose(in.Work.Purpose) {
			outcome, err := resultOf(job)
			return LookUpJobResult{JobResult: outcome, Reused: job.Records()}, err
		}
		if !in.Budgeted {
			return LookUpJobResult{}, nil
		}
		var result LookUpJobResult
		result.Need, err = a.need(ctx, p, in)
		if err != nil {
			return LookUpJobResult{}, err
		}
		result.Forfeit, err = a.resultIfUnfunded(ctx, p, in.Work)
		if err != nil {
			return LookUpJobResult{}, err
		}
		result.Paid, err = a.endedSpend(ctx, in.Ref)
		return result, err
	})
}

// settled returns the stored job that answers for some work, if there is one.
func (a *Activities) settled(
	ctx context.Context, p plan.Plan, runID string, work plan.Work,
) (results.Job, bool, error) {
	job, err := a.archive().Job(ctx, runID, work.ID)
	if errors.Is(err, store.ErrNotFound) {
		return results.Job{}, false, nil
	}
	return job, job.Settled && job.Key == work.Key(p), err
}

func (a *Activities) need(ctx context.Context, p plan.Plan, in LookUpJobInput) (spend.Need, error) {
	if in.Work.Kind == plan.Step {
		// The attacker's price is unknown, so it is admitted like one verdict, and stopped at the limit.
		asksAttacker := in.Work.Round > 1 || p.Kind.MakesAttacks()
		if asksAttacker {
			return spend.Need{Assessments: 1}, nil
		}
		return spend.Need{}, nil
	}
	if in.Work.Kind == search.Refine {
		// Variants are worth nothing unless one of them, at least, can be tried.
		rollOut := len(p.Cheap.Instances)
		if p.Races() {
			rollOut = in.Work.K * min(usualRace, len(p.Full.Instances))
		}
		return spend.Need{Refinements: 1, Trials: rollOut, Assessments: rollOut}, nil
	}
	page, err := a.missingTrials(ctx, p, ListMissingTrialsInput{Work: in.Work, Skip: in.Skip, Limit: math.MaxInt32})
	need := spend.Need{Assessments: len(page.Missing)}
	for _, missing := range page.Missing {
		if !missing.Recorded {
			need.Trials++
		}
	}
	return need, err
}

// resultIfUnfunded lets a search that races give up a refinement or a step of a race, and so keep its
// budget for measuring what it has gained. Such a step's missing trials count as lost,
// which only steers: no figure is reported from a step of a race.
func (a *Activities) resultIfUnfunded(ctx context.Context, p plan.Plan, work plan.Work) (*JobResult, error) {
	if !p.Races() || work.Kind != search.Refine && work.Purpose != search.PurposeRace {
		return nil, nil
	}
	rows, err := a.rows(ctx, p, work)
	if err != nil {
		return nil, err
	}
	outcome, err := resultOf(results.Job{Settled: true, Rows: rows})
	return &outcome, err
}

// UnknownInstancesInput holds the ids that an operator asked to skip.
type UnknownInstancesInput struct {
	Ref
	IDs []string `json:"ids"`
}

// UnknownInstances returns those of the ids that name no instance of the run.
func (a *Activities) UnknownInstances(ctx context.Context, in UnknownInstancesInput) ([]string, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) ([]string, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return nil, err
		}
		return tries.UnknownInstances(ctx, a.archive(), in.Run, p, in.IDs)
	})
}
