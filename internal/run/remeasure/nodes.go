package remeasure

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// NodeIntervals gives a tree's figures the intervals of their rows, since a search's tallies do not know
// the tasks. Those that the earlier run has worked out already are taken from it.
func NodeIntervals(
	ctx context.Context,
	archive results.Archive,
	p plan.Plan,
	run *results.Run,
	earlier results.Run,
) error {
	known := map[string]search.Node{}
	for _, node := range earlier.Nodes {
		known[node.ID+node.Guard] = node
	}
	return store.ForEach(ctx, len(run.Nodes), func(ctx context.Context, i int) error {
		node := &run.Nodes[i]
		was := known[node.ID+node.Guard]
		for _, on := range []struct {
			list          plan.List
			figures, was  *metrics.Metrics
			jobs, wasJobs []string
		}{
			{p.Cheap, node.Cheap, was.Cheap, node.CheapJobs, was.CheapJobs},
			{p.Full, node.Full, was.Full, node.FullJobs, was.FullJobs},
		} {
			switch {
			case on.figures == nil:
			case on.was != nil && on.was.Tasks > 0 && slices.Equal(on.jobs, on.wasJobs):
				*on.figures = on.figures.WithIntervalsOf(*on.was)
			default:
				rows, err := trainingRows(ctx, archive, p, run.ID, on.list, on.jobs)
				if err != nil {
					return err
				}
				*on.figures = on.figures.WithIntervalsOf(metrics.Summarize(rows))
			}
		}
		return nil
	})
}

// trainingRows returns the rows of some jobs that are on a list, or none if one of the jobs is lost.
func trainingRows(
	ctx context.Context, archive results.Archive, p plan.Plan, runID string, list plan.List, jobs []string,
) ([]metrics.Row, error) {
	var rows []metrics.Row
	for _, id := range jobs {
		job, err := archive.Job(ctx, runID, id)
		if store.IsLost(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, job.Rows...)
	}
	// Imported rows are on every list, and without a cheap list the full one serves.
	if len(p.Imported) > 0 {
		return rows, nil
	}
	if len(list.Instances) == 0 {
		list = p.Full
	}
	listed := map[string]bool{}
	for _, index := range list.Instances {
		listed[p.Instances[index].ID] = true
	}
	p.Identify(rows, "")
	return slices.DeleteFunc(rows, func(row metrics.Row) bool { return !listed[row.Instance] }), nil
}
