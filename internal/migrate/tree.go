package migrate

import (
	"context"
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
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
		decided, err := decide(ctx, archive, p, row)
		if err != nil && !isLost(err) {
			return err
		}
		if decided.Outcome == metrics.Undecided {
			reasons[decided.Reason]++
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	run.TreeCaution = fmt.Sprintf("This search counted undecided trials as resisted: %s. "+
		"Its tree stays as it is, and a new --id searches without them.", reasons)
	return archive.SaveRun(ctx, run)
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
