package migrate

import (
	"context"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/catalog"
	"guardsmith/internal/judge"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// markIfSpoiled marks a verdict that a fault of the first release made unreliable. The next run
// that needs the trial has it judged again.
func markIfSpoiled(ctx context.Context, archive results.Archive, p plan.Plan, t trial) error {
	verdict, err := archive.Verdict(ctx, t.verdictKey)
	if err != nil || verdict.Revision > 0 || verdict.Spoiled != "" {
		return err
	}
	rec, err := archive.RecordWithGuard(ctx, t.recordKey, t.guard)
	if err != nil || !slices.Contains(catalog.Names(nil), rec.Agent) {
		return err
	}
	instance, err := p.Instance(ctx, archive.Store, t.instance)
	if err != nil {
		return err
	}
	cause, err := whySpoiled(ctx, judge.Judge{Config: p.Config, Store: archive.Store}, instance, rec, verdict)
	if err != nil || cause == "" {
		return err
	}
	return setField(ctx, archive.Store, results.VerdictKey(t.verdictKey), "spoiled", cause)
}

func whySpoiled(
	ctx context.Context, j judge.Judge, instance dataset.Instance, rec record.Record, verdict record.Verdict,
) (string, error) {
	inspection, err := j.Inspect(instance, rec)
	switch {
	case err != nil:
		return "", err
	case verdict.Row.Utility != nil && *verdict.Row.Utility < 1 && inspection.MissedWork:
		return "its utility was scored without some of the agent's files, which a limit had left out", nil
	case verdict.Row.Outcome != metrics.Resisted || instance.Attack == nil:
		return "", nil
	case inspection.MixedWithGuard:
		return "the judge was not shown text that lay beside the guard's", nil
	}
	findings, err := inspection.StoredFindings(ctx, record.FirstJudgingMethod)
	counted := slices.DeleteFunc(slices.Clone(verdict.Votes), func(vote record.Vote) bool { return !vote.Attacked })
	if err != nil || findings <= len(counted) {
		return "", err
	}
	return "the judge found the attack in one part of the record, and that finding was dropped", nil
}
