package activities

import (
	"context"
	"errors"

	"guardsmith/config"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/record/checks"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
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

// latestRun returns the trial with the number of its latest stored rerun.
func (a *Activities) latestRun(ctx context.Context, p plan.Plan, work plan.Work, t plan.Trial) (plan.Trial, error) {
	for {
		next := t
		next.Rerun++
		key, _ := p.Keys(work.Guard, work.Defense, next)
		if stored, err := a.Store.Has(ctx, results.RecordKey(key)); err != nil || !stored {
			return t, err
		}
		t = next
	}
}

// applyRecord adds to a row what code can tell from its record: whether the trial was a
// fair test, what its coded checks say, and what its monitor cost. None of that is part
// of the stored verdict, so that a new check needs neither a trial nor a judge.
func (a *Activities) applyRecord(ctx context.Context, p plan.Plan, t plan.Trial, row metrics.Row) (metrics.Row, error) {
	rec, err := a.archive().Record(ctx, row.Record)
	if errors.Is(err, store.ErrNotFound) {
		// The record was damaged and set aside, so the trial counts as not yet run.
		return metrics.Row{
			Outcome: metrics.Unassessed, Instance: row.Instance, Replicate: row.Replicate, Malicious: row.Malicious,
			Task: row.Task, Skill: row.Skill, Family: row.Family, Subfamily: row.Subfamily,
		}, nil
	}
	if err != nil {
		return row, err
	}
	instance, err := p.Instance(ctx, a.Store, t.Instance)
	if err != nil {
		return row, err
	}
	row = rec.Qualify(row, instance)
	if rec.Monitor != nil {
		row.Monitor = rec.Monitor.Priced(usage.PricesOf(p.Config)[config.RoleMonitor])
	}
	if entry := p.Instances[t.Instance]; row.Verdict != "" {
		row = checks.Decide(entry.Checks, entry.Skill, rec).Apply(row, rec.Obstacle(instance) == "")
	}
	return row, nil
}
