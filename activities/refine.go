package activities

import (
	"cmp"
	"context"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/usage"
)

// RefineInput asks for the variants of one node.
type RefineInput struct {
	Ref
	Work plan.Work `json:"work"`
	// Lineage holds the guards from the seed down to the node.
	Lineage []string `json:"lineage"`
}

// Refine shows the refiner how a guard did on training instances, and stores the
// variants that it makes.
func (a *Activities) Refine(ctx context.Context, in RefineInput) (JobResult, error) {
	return a.runJob(ctx, in.Ref, in.jobsID(), in.Work, func(
		ctx context.Context, p plan.Plan, account *attemptSpend,
	) (results.Job, error) {
		request, err := a.refineRequest(ctx, p, in)
		if err != nil {
			return results.Job{}, err
		}
		refined, err := a.Tools.Refine(ctx, p.Config, request)
		if err = cmp.Or(account.refused(), err); err != nil {
			return results.Job{}, err
		}
		spent, _ := usage.From(ctx).Read()
		if spent.Total() > 0 {
			account.Refinements = 1
		}
		job := jobOf(p, in.Work)
		job.Settled, job.Refused, job.Pieces = true, refined.Refused, account.meter.Pieces()
		aimed := len(in.Work.Aims) > 0
		if aimed {
			slices.SortStableFunc(refined.Variants, func(a, b refine.Variant) int { return a.Index - b.Index })
		}
		for _, variant := range refined.Variants {
			hash, err := a.archive().SaveGuard(ctx, variant.Guard)
			if err != nil {
				return results.Job{}, err
			}
			stored := results.Variant{Guard: hash, Note: variant.Note}
			if aimed {
				stored.Aim = variant.Index
			}
			job.Variants = append(job.Variants, stored)
		}
		return job, a.archive().SaveJob(ctx, in.jobsID(), job)
	})
}

func (a *Activities) refineRequest(ctx context.Context, p plan.Plan, in RefineInput) (refine.Request, error) {
	archive := a.archive()
	parent, err := archive.Guard(ctx, in.Work.Guard)
	if err != nil {
		return refine.Request{}, err
	}
	request := refine.Request{
		Parent: parent, Node: in.Work.Node, K: in.Work.K, Attempt: in.Work.Attempt, Known: in.Work.Known,
	}

	// Only the training lists are read here, so no held-out instance can reach the refiner.
	training := map[string]dataset.Instance{}
	indexes := slices.Concat(p.Cheap.Instances, p.Full.Instances)
	slices.Sort(indexes)
	for _, index := range slices.Compact(indexes) {
		instance, err := p.Instance(ctx, a.Store, index)
		if err != nil {
			return refine.Request{}, err
		}
		training[instance.ID] = instance
		request.Training = append(request.Training, instance)
	}
	request.Edits, err = a.describeEdits(ctx, in, training)
	if err != nil {
		return refine.Request{}, err
	}
	request.Aims, err = a.describeAims(ctx, in.jobsID(), in.Work.Aims)
	if err != nil {
		return refine.Request{}, err
	}
	request.Findings, err = a.findings(ctx, in.jobsID(), in.Work.Job, training, p.RaceVictim() != results.Victim{})
	return request, err
}
