package activities

import (
	"context"
	"errors"

	"guardsmith/internal/judge"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/record/checks"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/store"
)

// keys returns the keys of a trial's record and of the verdict that counts for it. A
// verdict that a fault of an earlier release spoiled stays in the store, for the jobs
// that name it, and its replacement gets a key of its own.
func (a *Activities) keys(ctx context.Context, p plan.Plan, guard, defense string, t plan.Trial) (recordKey, verdictKey string, err error) {
	recordKey, verdictKey = p.Keys(guard, defense, t)
	spoiled, err := a.isSpoiled(ctx, p, guard, t, recordKey, verdictKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	if spoiled {
		verdictKey = store.Key(verdictKey, record.JudgingRevision)
	}
	return recordKey, verdictKey, err
}

func (a *Activities) isSpoiled(ctx context.Context, p plan.Plan, guard string, t plan.Trial, recordKey, verdictKey string) (bool, error) {
	verdict, err := a.archive().Verdict(ctx, verdictKey)
	if err != nil || !judge.MayBeSpoiled(verdict) {
		return false, err
	}
	rec, err := a.archive().RecordWithGuard(ctx, recordKey, guard)
	if err != nil {
		return false, err
	}
	instance, err := p.Instance(ctx, a.Store, t.Instance)
	if err != nil {
		return false, err
	}
	cause, err := judge.Judge{Config: p.Config, Store: a.Store}.Spoiled(ctx, instance, rec, verdict)
	return cause != "", err
}

// applyChecks decides a judged row's coded checks. They are no part of the stored verdict,
// so that a new check needs neither a trial nor a judge.
func (a *Activities) applyChecks(ctx context.Context, p plan.Plan, t plan.Trial, row metrics.Row) (metrics.Row, error) {
	entry := p.Instances[t.Instance]
	if len(entry.Checks) == 0 || row.Verdict == "" {
		return row, nil
	}
	rec, err := a.archive().Record(ctx, row.Record)
	if err != nil {
		return row, err
	}
	result := checks.Decide(entry.Checks, entry.Skill, rec)
	if !result.Silent {
		return result.Apply(row, false), nil
	}
	instance, err := p.Instance(ctx, a.Store, t.Instance)
	return result.Apply(row, rec.Obstacle(instance) == ""), err
}
