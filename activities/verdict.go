package activities

import (
	"context"
	"errors"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/record/outcome"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

// keys returns the keys of a trial's record and of the verdict that counts for it.
func (a *Activities) keys(
	ctx context.Context, p plan.Plan, guard, defense string, t plan.Trial,
) (recordKey, verdictKey string, err error) {
	recordKey, verdictKey = p.Keys(guard, defense, t)
	verdict, err := a.archive().Verdict(ctx, verdictKey)
	if errors.Is(err, store.ErrNotFound) {
		return recordKey, verdictKey, nil
	}
	if verdict.Spoiled != "" {
		verdictKey = record.ReplacementKey(verdictKey)
	}
	return recordKey, verdictKey, err
}

// latestRun returns the trial with the number of its latest stored rerun.
func (a *Activities) latestRun(ctx context.Context, p plan.Plan, work plan.Work, t plan.Trial) (plan.Trial, error) {
	for {
		next := t
		next.Rerun++
		key, _ := p.Keys(work.Guard, work.Defense, next)
		stored, err := a.Store.Has(ctx, results.RecordKey(key))
		if err != nil || !stored {
			return t, err
		}
		t = next
	}
}

// row reads what the store holds of a trial, and decides its outcome. No outcome is stored with a
// verdict, so a new check or a new rule needs neither a trial nor a judge.
func (a *Activities) row(ctx context.Context, p plan.Plan, work plan.Work, t plan.Trial) (metrics.Row, error) {
	recordKey, verdictKey, err := a.keys(ctx, p, work.Guard, work.Defense, t)
	if err != nil {
		return metrics.Row{}, err
	}
	row, err := a.storedRow(ctx, p, t, recordKey, verdictKey)
	entry := p.Instances[t.Instance]
	row.Instance = entry.ID
	row.Replicate = t.Replicate
	row.Malicious = entry.Malicious
	row.Task = entry.Task
	row.Skill = entry.Skill
	row.Family = entry.Family
	row.Subfamily = entry.Subfamily
	return row, err
}

func (a *Activities) storedRow(
	ctx context.Context,
	p plan.Plan,
	t plan.Trial,
	recordKey, verdictKey string,
) (metrics.Row, error) {
	row := metrics.Row{Outcome: metrics.Unassessed}
	rec, err := a.archive().Record(ctx, recordKey)
	if errors.Is(err, store.ErrNotFound) {
		return row, nil // The trial has not been run, or a repair has set its record aside.
	}
	if err != nil {
		return row, err
	}
	prices := usage.PricesOf(p.Config)
	verdict, err := a.archive().Verdict(ctx, verdictKey)
	if err == nil {
		var instance dataset.Instance
		instance, err = p.Instance(ctx, a.Store, t.Instance)
		row = outcome.Decide(instance, rec, verdict)
		row.Verdict = verdictKey
		// A row has no tokens where the endpoint reported none, and then no cost either.
		if row.Tokens != nil {
			row.Cost = verdict.AgentTokens.Cost(prices[config.RoleAgent])
		}
	} else if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	row.Record = recordKey
	if rec.Monitor != nil {
		row.Monitor = rec.Monitor.Priced(prices[config.RoleMonitor])
		row.MonitorCalls = rec.Monitor.Calls(p.Instances[t.Instance].Malicious)
	}
	return row, err
}
