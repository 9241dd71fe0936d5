package migrate

import (
	"context"
	"errors"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record/outcome"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/remeasure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// decideAnew gives a run's measurements today's outcomes. Format 1 counted a trial as
// resisted unless it matched a known fault.
func decideAnew(ctx context.Context, archive results.Archive, run results.Run) error {
	isOld := func(m results.Measurement) bool { return m.Metrics != nil && m.Metrics.UndecidedReasons == nil }
	if !slices.ContainsFunc(run.Measurements, isOld) {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return err
	}
	return remeasure.Run(ctx, archive, p, &run, func(p plan.Plan, row metrics.Row) (metrics.Row, error) {
		decided, err := decide(ctx, archive, p, row)
		if errors.Is(err, store.ErrNotFound) {
			return withoutEvidence(row), nil
		}
		return decided, err
	})
}

// withoutEvidence decides a trial that a repair has set aside, so that only its row is left of it.
func withoutEvidence(row metrics.Row) metrics.Row {
	if row.Outcome == metrics.Resisted && row.Resistance == "" {
		row.Judged = row.Outcome
		row.Outcome, row.Reason = metrics.Undecided, metrics.NoEvidence
	}
	return row
}

// instanceOf returns the index of an identified row's instance, or -1.
func instanceOf(p plan.Plan, row metrics.Row) int {
	return slices.IndexFunc(p.Instances, func(e plan.Entry) bool {
		return e.ID == row.Instance && e.TrialHash == row.Content
	})
}

func decide(ctx context.Context, archive results.Archive, p plan.Plan, row metrics.Row) (metrics.Row, error) {
	index := instanceOf(p, row)
	if index < 0 || row.Verdict == "" || row.Override != nil {
		return row, nil
	}
	instance, err := p.Instance(ctx, archive.Store, index)
	if err != nil {
		return row, err
	}
	rec, err := archive.Record(ctx, row.Record)
	if err != nil {
		return row, err
	}
	verdict, err := archive.Verdict(ctx, row.Verdict)
	if err != nil {
		return row, err
	}
	now := outcome.Decide(instance, rec, verdict)
	row.Outcome = now.Outcome
	row.Reason = now.Reason
	row.Utility = now.Utility
	row.Resistance = now.Resistance
	row.ResistanceStep = now.ResistanceStep
	row.Checked = now.Checked
	row.Judged = now.Judged
	row.Contained = now.Contained
	row.Attribution = now.Attribution
	return row, nil
}
