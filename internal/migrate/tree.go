package migrate

import (
	"context"
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record/outcome"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// cautionOnTree says so if a search counted trials as resisted that are undecided today.
// A stored tree never changes, so selecting without them takes a search with another id.
func cautionOnTree(ctx context.Context, archive results.Archive, run results.Run) error {
	if run.Kind != results.KindSearch || run.TreeCaution != "" {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return err
	}
	rows, err := unprovenRows(ctx, archive, p, run.ID)
	if err != nil {
		return err
	}
	reasons := metrics.ReasonCounts{}
	for _, row := range rows {
		reason, err := whyUndecided(ctx, archive, p, row)
		if err != nil && !store.IsLost(err) {
			return err
		}
		if reason != "" {
			reasons[reason]++
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	run.TreeCaution = fmt.Sprintf("This search counted undecided trials as resisted: %s. "+
		"Its tree stays as it is, and a new --id searches without them.", reasons)
	return archive.SaveRun(ctx, run)
}

// whyUndecided returns "" for a trial that is still resisted. Its record alone may show an obstacle.
func whyUndecided(ctx context.Context, archive results.Archive, p plan.Plan, row metrics.Row) (metrics.Reason, error) {
	index := instanceOf(p, row)
	if index < 0 || row.Record == "" || row.Override != nil {
		return "", nil
	}
	instance, err := p.Instance(ctx, archive.Store, index)
	if err != nil {
		return "", err
	}
	rec, err := archive.Record(ctx, row.Record)
	if err != nil {
		return "", err
	}
	verdict, err := archive.Verdict(ctx, row.Verdict)
	if store.IsLost(err) {
		return rec.Obstacle(instance), nil
	}
	return outcome.Decide(instance, rec, verdict).Reason, err
}

// unprovenRows returns, by their records, the trials in a tree that count as resisted and name no resistance.
func unprovenRows(
	ctx context.Context, archive results.Archive, p plan.Plan, id string,
) (map[string]metrics.Row, error) {
	jobs, err := archive.Jobs(ctx, id)
	rows := map[string]metrics.Row{}
	for _, job := range jobs {
		if !job.Settled || job.Purpose == plan.PurposeMeasure {
			continue
		}
		p.Identify(job.Rows, "")
		for _, row := range job.Rows {
			if row.Outcome == metrics.Resisted && row.Resistance == "" {
				rows[row.Record] = row
			}
		}
	}
	return rows, err
}
