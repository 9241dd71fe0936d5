package activities

import (
	"context"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// runJob runs a paid job that is one activity, unless it has settled under jobsID already.
func (a *Activities) runJob(
	ctx context.Context, ref Ref, jobsID string, work plan.Work,
	do func(context.Context, plan.Plan, *attemptSpend) (results.Job, error),
) (JobResult, error) {
	attempt := func(ctx context.Context, account *attemptSpend) (JobResult, error) {
		p, err := a.plan(ctx, ref)
		if err != nil {
			return JobResult{}, err
		}
		if err := account.lock(ctx, store.Key(jobsID, work.ID)); err != nil {
			return JobResult{}, err
		}
		job, settled, err := a.settled(ctx, p, jobsID, work)
		if err != nil {
			return JobResult{}, err
		}
		if !settled {
			if a.orphaned(ctx, ref) {
				return JobResult{}, errOrphaned
			}
			job, err = do(contents.WithOwner(ctx, ref.Run), p, account)
			if err != nil {
				return JobResult{}, err
			}
		}
		return resultOf(job)
	}
	outcome, _, err := runMetered(ctx, a, ref, work.ID, attempt)
	return outcome, err
}
