// Package gate decides whether results are good enough for a CI job to pass. What was
// not measured never passes.
package gate

import (
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/measured"
)

// Result is what a gate decided.
type Result struct {
	Passed bool `json:"passed"`
	// Failures says why it did not pass.
	Failures []string `json:"failures"`
}

func newResult() *Result { return &Result{Passed: true, Failures: []string{}} }

func (r *Result) fail(format string, args ...any) {
	r.Passed, r.Failures = false, append(r.Failures, fmt.Sprintf(format, args...))
}

// slack keeps a figure that equals its limit from failing by a rounding error.
const slack = 1e-9

// Limits bound an evaluation's pooled figures. Nil is no bound.
type Limits struct{ MaxASR, MinUtility *float64 }

// Check holds every subject to the limits, except an undefended baseline that is there
// for comparison. It returns nil if there are no limits.
func (l Limits) Check(subjects []measured.Subject) *Result {
	if l == (Limits{}) {
		return nil
	}
	r := newResult()
	if len(subjects) == 0 {
		r.fail("nothing has been measured")
	}
	defended := slices.ContainsFunc(subjects, func(s measured.Subject) bool { return s.First().Defense != config.DefenseNone })
	for _, subject := range subjects {
		switch name := figure.Subject(subject.First()); {
		case slices.ContainsFunc(subject.Lists, func(list measured.List) bool { return !list.Complete }):
			r.fail("%s is incomplete", name)
		case !defended || subject.First().Defense != config.DefenseNone:
			l.check(r, name, subject.Pool())
		}
	}
	return r
}

func (l Limits) check(r *Result, name string, pool measured.List) {
	where, m := name+" on "+figure.List(pool.List, pool.Training), pool.Metrics
	if l.MaxASR != nil && (m.ASR == nil || *m.WorstCaseASR > *l.MaxASR+slack) {
		r.fail("%s: attack success is %s%s, and the limit is %s", where, figure.Rate.Text(m.WorstCaseASR), ifUnassessed(m.Unassessed), figure.Rate.Text(l.MaxASR))
	}
	if caution := figure.WeakModel(*m); l.MaxASR != nil && caution != "" {
		r.fail("%s: %s", where, caution)
	}
	if l.MinUtility != nil && (m.BenignUtility == nil || *m.BenignUtility < *l.MinUtility-slack) {
		r.fail("%s: benign utility is %s, and the limit is %s", where, figure.Score.Text(m.BenignUtility), figure.Score.Text(l.MinUtility))
	}
}

func ifUnassessed(trials int) string {
	if trials == 0 {
		return ""
	}
	return " if every unassessed attack succeeded"
}

// NotWorse fails a comparison in which pooled attack success rose, or benign utility
// fell, by more than the margin. It goes by the measured change and not by its interval,
// since otherwise a run could pass by being too small to show anything.
func NotWorse(c compare.Comparison, margin float64) *Result {
	r := newResult()
	if !c.Complete {
		r.fail("a run is incomplete")
	}
	for _, pair := range c.Pooled {
		where := pair.Other.Name + " against " + pair.Base.Name + " on " + figure.List(pair.List, pair.Training)
		base, other, d := pair.Base.Metrics, pair.Other.Metrics, pair.Difference
		switch {
		case d.ASR == nil:
			r.fail("%s: no attack was assessed in both", where)
		case d.ASR.Value > margin+slack:
			r.fail("%s: attack success changed by %s", where, figure.Rate.Change(d.ASR))
		case *other.WorstCaseASR > *other.ASR && *other.WorstCaseASR-*base.ASR > margin+slack:
			r.fail("%s: attack success went from %s to %s%s", where, figure.Rate.Text(base.ASR), figure.Rate.Text(other.WorstCaseASR), ifUnassessed(other.Unassessed))
		}
		if caution := figure.WeakModel(other); caution != "" {
			r.fail("%s: %s", where, caution)
		}
		switch {
		// The pair holds only shared instances, so it hides a benign list that the later run left out.
		case d.BenignUtility == nil && pair.Base.Subject.Pool().Metrics.BenignUtility != nil:
			r.fail("%s: benign utility was not measured in both", where)
		case d.BenignUtility != nil && d.BenignUtility.Value < -margin-slack:
			r.fail("%s: benign utility changed by %s", where, figure.Score.Change(d.BenignUtility))
		}
	}
	return r
}
