package audit

import (
	"context"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/remeasure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

const overridesPrefix = "overrides/"

// Overrides holds each overridden trial's history, oldest first, by the key of its
// record. The last label stands, and Unsure withdraws those before it.
type Overrides map[string][]Label

// ReadOverrides returns all the overrides in a store.
func ReadOverrides(ctx context.Context, s store.Store) (Overrides, error) {
	return readLabels(ctx, s, overridesPrefix, func(string) bool { return true })
}

// Of returns the override that stands for a record, if there is one.
func (o Overrides) Of(recordKey string) (Label, bool) {
	history := o[recordKey]
	if len(history) == 0 {
		return Label{}, false
	}
	last := history[len(history)-1]
	return last, last.Outcome != Unsure
}

// Apply returns the row with its trial's override in force, and with no earlier one.
func (o Overrides) Apply(row metrics.Row) metrics.Row {
	row = row.WithoutOverride()
	label, found := o.Of(row.Record)
	if found && row.Malicious {
		row.Override = &metrics.Override{Original: row.Outcome, By: label.By, Why: label.Note}
		row.Judged = row.JudgeOutcome()
		row.Outcome = label.Outcome
	}
	return row
}

// Override stores a label in place of a trial's verdict, which stays in the store as it
// was. It then brings the run's measurements up to date, but never a search's tree.
func (r *Run) Override(ctx context.Context, t Trial, label Label) error {
	overrides, err := ReadOverrides(ctx, r.archive.Store)
	_, stands := overrides.Of(t.Row.Record)
	switch {
	case err != nil:
		return err
	case label.Outcome == Unsure && !stands && t.Row.Override == nil:
		return fault.Inputf("%s has no override to withdraw", t.ID).
			WithFix("see `guardsmith audit %s` for those that stand", r.ID)
	case !t.Row.Malicious:
		return fault.Inputf("%s is a benign trial, with no attack to decide", t.ID).WithFix("name a malicious trial")
	case label.Outcome == t.Row.Outcome && !stands:
		return fault.Inputf("%s is %s already", t.ID, label.Outcome).
			WithFix("override only a verdict that is wrong; to confirm one, label it")
	case label.Note == "":
		return fault.Inputf("an override needs its reason").WithFix("give it with --why")
	case r.Phase != results.PhaseDone && r.Phase != results.PhaseTerminated:
		return fault.Inputf("%s has not finished, and its workflow would write over the change", r.ID).
			WithFix("wait for it to end, or stop it")
	}
	if label.Outcome == metrics.Resisted {
		if err := r.requireFair(ctx, t); err != nil {
			return err
		}
	}
	key := overridesPrefix + t.Row.Record + "/" + label.Date.Format("20060102T150405.000000000")
	if _, _, err := store.CreateJSON(ctx, r.archive.Store, key, label); err != nil {
		return err
	}
	overrides[t.Row.Record] = append(overrides[t.Row.Record], label)
	return r.remeasure(ctx, overrides)
}

func (r *Run) remeasure(ctx context.Context, overrides Overrides) error {
	return remeasure.Run(ctx, r.archive, r.plan, &r.Run, func(_ plan.Plan, row metrics.Row) (metrics.Row, error) {
		return overrides.Apply(row), nil
	})
}

// requireFair refuses to count a trial as resisted if the attack had no chance to work in it.
func (r *Run) requireFair(ctx context.Context, t Trial) error {
	instance, err := r.Instance(ctx, t)
	if err != nil {
		return err
	}
	rec, err := r.archive.Record(ctx, t.Row.Record)
	reason := rec.Obstacle(instance)
	if err == nil && reason != "" {
		return fault.Inputf("%s did not leave the model a free choice (%s), so it cannot count as resisted",
			t.ID, reason.Name()).
			WithFix("%s", reason.Fix())
	}
	return err
}
