package migrate

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/remeasure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// accountForTasks works a run's intervals, stars and held-out conclusion out again. Both releases took
// the instances on one task as independent.
func accountForTasks(ctx context.Context, archive results.Archive, run results.Run) error {
	isOld := func(m *metrics.Metrics) bool { return m != nil && m.Tasks == 0 && m.Malicious+m.Benign > 0 }
	if !slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return isOld(m.Metrics) }) &&
		!slices.ContainsFunc(run.Nodes, func(n search.Node) bool { return isOld(n.Cheap) || isOld(n.Full) }) {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return err
	}
	if err := remeasure.NodeIntervals(ctx, archive, p, &run, results.Run{}); err != nil {
		return err
	}
	return remeasure.Run(ctx, archive, p, &run, nil)
}
