package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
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
		job.Settled, job.Refused = true, refined.Refused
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
	request := refine.Request{Parent: parent, K: in.Work.K, Attempt: in.Work.Attempt, Known: in.Work.Known}
	for _, guard := range in.Lineage {
		note, err := archive.Note(ctx, in.jobsID(), guard)
		if err == nil {
			request.Ancestors = append(request.Ancestors, note)
		} else if !errors.Is(err, store.ErrNotFound) {
			return refine.Request{}, err
		}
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
	request.Edits, err = a.describeEdits(ctx, in.jobsID(), in.Work.Edits, training)
	if err != nil {
		return refine.Request{}, err
	}
	request.Aims, err = a.describeAims(ctx, in.jobsID(), in.Work.Aims)
	if err != nil {
		return refine.Request{}, err
	}
	own, rows, err := a.evidenceRows(ctx, in.jobsID(), in.Work.Job, p.RaceVictim() != results.Victim{})
	if err != nil {
		return refine.Request{}, err
	}
	for _, row := range rows {
		// A reviewer may have decided a trial that has no verdict.
		if !row.Assessed() || row.Verdict == "" {
			continue
		}
		verdict, err := archive.Verdict(ctx, row.Verdict)
		if err != nil {
			return refine.Request{}, results.Required(err)
		}
		finding := refine.Finding{Instance: training[row.Instance], Verdict: verdict.For(row)}
		request.Findings = append(request.Findings, finding)
	}
	request.Metrics = metrics.Summarize(own)
	// Prices may change between starts of a search, and must not change its refinements.
	request.Metrics.Cost = nil
	return request, nil
}

// latest keeps the last row of each instance: earlier ones may be an ancestor's.
func latest(rows []metrics.Row) []metrics.Row {
	place := map[string]int{}
	var kept []metrics.Row
	for _, row := range rows {
		i, seen := place[row.Instance]
		if seen {
			kept[i] = row
			continue
		}
		place[row.Instance] = len(kept)
		kept = append(kept, row)
	}
	return kept
}
