// Package remeasure changes the rows behind a stored run's measurements, and works its figures out again.
// Of a search's tree it changes only the intervals.
package remeasure

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
)

// Change returns a row as it is to be stored. The plan holds the row's instance.
type Change func(plan.Plan, metrics.Row) (metrics.Row, error)

// apply changes a job's rows in place, and stores the job.
func (change Change) apply(
	ctx context.Context,
	archive results.Archive,
	p plan.Plan,
	runID string,
	job results.Job,
) error {
	for i, row := range job.Rows {
		changed, err := change(p, row)
		if err != nil {
			return err
		}
		job.Rows[i] = changed
	}
	return archive.SaveJob(ctx, runID, job)
}

// Run stores the changed rows, unless change is nil, and then the run. If it is interrupted, repeating it is safe.
func Run(ctx context.Context, archive results.Archive, p plan.Plan, run *results.Run, change Change) error {
	rows := map[string][]metrics.Row{}
	run.Measurements = slices.Clone(run.Measurements)
	for i, m := range run.Measurements {
		if m.Metrics == nil {
			continue
		}
		job, withInstances, err := p.ReadMeasurement(ctx, archive, run.ID, m)
		if err != nil {
			return err
		}
		if change != nil {
			if err := change.apply(ctx, archive, withInstances, run.ID, job); err != nil {
				return err
			}
		}
		rows[m.Job] = job.Rows
		run.Measurements[i].Metrics = new(metrics.Summarize(job.Rows))
		run.Measurements[i].Families = metrics.ByFamily(job.Rows)
	}
	if run.Kind.HasTree() {
		run.HeldOut = results.CompareHeldOut(*run, rows)
	}
	if p.Kind.HasAttacker() {
		if err := tries.Summarize(ctx, archive, p, run); err != nil {
			return err
		}
	}
	return archive.SaveRun(ctx, *run)
}
