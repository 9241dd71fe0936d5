package main

import (
	"context"
	"maps"
	"slices"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// criticalPath is the seconds that a finished search would have taken with a slot for every
// trial and no overhead. It tells a new search the stored results, each as soon as its job's
// longest trial would have been judged. The seed's held-out lists depend on nothing.
func criticalPath(ctx context.Context, archive results.Archive, id string, meanSeconds float64) (float64, error) {
	run, err := archive.Run(ctx, id)
	if err != nil {
		return 0, err
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return 0, err
	}
	stored, err := archive.Jobs(ctx, id)
	if err != nil {
		return 0, err
	}
	jobs := map[string]results.Job{}
	lengths := map[string]float64{}
	for _, job := range stored {
		jobs[job.ID] = job
		for _, row := range job.Rows {
			lengths[job.ID] = max(lengths[job.ID], row.Seconds+verdictTime*meanSeconds)
		}
		if job.Purpose == search.PurposeRefine {
			lengths[job.ID] = refinerTime * meanSeconds
		}
	}

	tree := search.New(p.SearchVersion, p.Config.Search, p.Config.RandomSeed, p.SearchLists(), p.Guard)
	now, ends := 0.0, map[string]float64{}
	for tree.StopReason() == "" {
		for _, job := range tree.Ask() {
			_, begun := ends[job.ID]
			if !begun {
				ends[job.ID] = now + lengths[job.ID]
			}
		}
		now = slices.Min(slices.Collect(maps.Values(ends)))
		for id, end := range ends {
			if end > now {
				continue
			}
			delete(ends, id)
			if jobs[id].Purpose == search.PurposeRefine {
				tree.TellRefinement(id, jobs[id].Guards())
			} else {
				tree.TellEvaluation(id, jobs[id].Rows)
			}
		}
	}
	path := now
	for _, m := range run.Measurements {
		if m.Guard == p.Guard {
			path = max(path, lengths[m.Job])
		} else {
			path = max(path, now+lengths[m.Job])
		}
	}
	return path, nil
}
