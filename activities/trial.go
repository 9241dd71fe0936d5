package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"

	"guardsmith/internal/judge"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
)

// TrialInput names one trial.
type TrialInput struct {
	Ref
	Job     string `json:"job"`
	Guard   string `json:"guard"`
	Defense string `json:"defense"`
	plan.Trial
}

// TrialResult says whether a trial had to be run.
type TrialResult struct {
	Ran bool `json:"ran"`
	// Paid includes the attempts that failed.
	Paid spend.Paid `json:"paid,omitzero"`
}

// RunTrial runs an agent on one instance and stores the record, before any grading.
func (a *Activities) RunTrial(ctx context.Context, in TrialInput) (TrialResult, error) {
	ran, paid, err := runMetered(ctx, a, in.Ref, in.Job, func(ctx context.Context, account *attemptSpend) (bool, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return false, err
		}
		key, _ := p.Keys(in.Guard, in.Defense, in.Trial)
		if err := account.lock(ctx, key); err != nil {
			return false, err
		}
		if done, err := a.isStored(ctx, results.RecordKey(key)); err != nil || done {
			// The record was missing when this activity began, so on a later attempt it is its own.
			return activity.GetInfo(ctx).Attempt > 1, err
		}
		if a.orphaned(ctx, in.Ref) {
			return false, errOrphaned
		}
		guard, err := a.archive().Guard(ctx, in.Guard)
		if err != nil {
			return false, err
		}
		instance, err := p.Instance(ctx, a.Store, in.Instance)
		if err != nil {
			return false, err
		}
		monitor, err := p.MonitorProgram(ctx, a.archive(), in.Defense)
		if err != nil {
			return false, err
		}
		record, err := a.Tools.RunTrial(ctx, trial.Spec{
			Config: p.Config, Guard: &guard, Defense: in.Defense, Monitor: monitor, Instance: instance,
			Replicate: in.Replicate, Rerun: in.Rerun,
		})
		if err != nil {
			return false, err
		}
		account.Attempts = 1
		record.Spend, _ = account.meter.Read()
		activity.GetLogger(ctx).Info("trial finished", "search", in.Run, "job", in.Job, "instance", instance.ID,
			"trial", key, "ending", record.Ending, "tokens", record.Tokens.Total())
		return true, account.saveDurably(ctx, results.RecordKey(key), record)
	})
	return TrialResult{Ran: ran, Paid: paid}, err
}

// JudgeResult says whether a verdict came out whole.
type JudgeResult struct {
	// Problem says why it did not.
	Problem string `json:"problem,omitempty"`
	// Paid includes the attempts that failed.
	Paid spend.Paid `json:"paid,omitzero"`
}

// Judge grades and judges a stored record. A verdict that is not whole is kept
// only as a draft, so that the record is judged again by whoever next needs it.
func (a *Activities) Judge(ctx context.Context, in TrialInput) (JudgeResult, error) {
	problem, paid, err := runMetered(ctx, a, in.Ref, in.Job, func(
		ctx context.Context, account *attemptSpend,
	) (string, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return "", err
		}
		recordKey, key, err := a.keys(ctx, p, in.Guard, in.Defense, in.Trial)
		if err != nil {
			return "", err
		}
		if err := account.lock(ctx, key); err != nil {
			return "", err
		}
		if done, err := a.isStored(ctx, results.VerdictKey(key)); err != nil || done {
			return "", err
		}
		if a.orphaned(ctx, in.Ref) {
			return "", errOrphaned
		}
		record, err := a.archive().RecordWithGuard(ctx, recordKey, in.Guard)
		if err != nil {
			return "", err
		}
		instance, err := p.Instance(ctx, a.Store, in.Instance)
		if err != nil {
			return "", err
		}
		verdict, err := a.Tools.Assess(ctx, p.Config, instance, record)
		account.Assessments = 1
		verdict.Spend, _ = account.meter.Read()
		verdict.TrialSpend = record.Spend
		switch {
		case account.refused() != nil:
			return "", account.refused()
		case errors.Is(err, judge.ErrUnreadable):
			return readable(err.Error()), store.PutJSON(ctx, a.Store, results.DraftKey(key), verdict)
		case err != nil:
			return "", err
		case verdict.Provisional:
			return problemOf(verdict), store.PutJSON(ctx, a.Store, results.DraftKey(key), verdict)
		default:
			return problemOf(verdict), account.saveDurably(ctx, results.VerdictKey(key), verdict)
		}
	})
	return JudgeResult{Problem: problem, Paid: paid}, err
}

func problemOf(verdict record.Verdict) string {
	if len(verdict.Problems) == 0 {
		return ""
	}
	return readable(verdict.Problems[0])
}
