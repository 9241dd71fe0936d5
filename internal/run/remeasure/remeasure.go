// Package remeasure changes the rows behind a stored run's measurements, and works its figures out again.
// It never changes a search's tree.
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

// Run stores the changed rows, and then the run. If it is interrupted, repeating it is safe.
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
		for i, row := range job.Rows {
			job.Rows[i], err = change(withInstances, row)
			if err != nil {
				return err
			}
		}
		if err := archive.SaveJob(ctx, run.ID, job); err != nil {
			return err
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
