// Package compare pairs the measurements of stored runs, instance by instance. It
// also says what else differs between them, since that may explain a difference.
package compare

import (
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Format is the version of a Comparison's JSON.
const Format = 1

// Comparison holds every pair of some runs.
type Comparison struct {
	Format    int      `json:"format"`
	IDs       []string `json:"ids"`
	Simulated bool     `json:"simulated"`
	// Complete says that no measurement is missing or unfinished.
	Complete bool   `json:"complete"`
	Pairs    []Pair `json:"pairs"`
	// Pooled holds one pair for each two sides: on all the held-out instances that they
	// share or, if there are none, on all that they share.
	Pooled   []Pair   `json:"pooled"`
	Warnings []string `json:"warnings"`
	// Groups holds those of the IDs that stand for several searches.
	Groups []Group `json:"groups,omitempty"`
}

// Pair is two measurements of one list, each cut down to the instances of both.
type Pair struct {
	List      string `json:"list"`
	Training  bool   `json:"training"`
	Instances int    `json:"instances"`
	Base      Side   `json:"base"`
	Other     Side   `json:"other"`
	// Difference is Other minus Base.
	Difference metrics.Comparison `json:"difference"`
}

// Side is one of a pair's measurements.
type Side struct {
	// Name is the run's id, then the defence or the node.
	Name    string `json:"name"`
	ID      string `json:"id"`
	Defense string `json:"defense"`
	Node    string `json:"node,omitempty"`
	// Guard is the hash of the run's guard, even under a baseline, whose GuardName is its defence.
	Guard     string          `json:"guard"`
	GuardName string          `json:"guard_name"`
	Complete  bool            `json:"complete"`
	Metrics   metrics.Metrics `json:"metrics"`
	// Rows are the trials behind Metrics.
	Rows []metrics.Row `json:"-"`
	// Subject is all that the run measured of this side.
	Subject runview.Subject `json:"-"`
}

// Views compares each subject of the later runs with the first run's that is most like
// it. A search stands for its best guard on the held-out lists. One run alone is
// compared within itself: each subject with the first on the same agent and model.
func Views(views []*runview.View) (Comparison, error) {
	var runs []results.Run
	for _, view := range views {
		runs = append(runs, view.Run)
	}
	if err := check(runs); err != nil {
		return Comparison{}, err
	}
	c := Comparison{Format: Format, Simulated: runs[0].Simulated, Complete: true, Warnings: []string{}}
	var bases, others []runview.Subject
	for i, view := range views {
		run := view.Run
		subjects, err := subjectsOf(view, len(runs) == 1)
		if err != nil {
			return Comparison{}, err
		}
		if i == 0 {
			bases = subjects
		} else {
			others = append(others, subjects...)
			c.warnOfGraders(views[0], view)
		}
		c.IDs = append(c.IDs, run.ID)
		c.Complete = c.Complete && !slices.ContainsFunc(run.Measurements,
			func(m results.Measurement) bool { return !m.Complete })
		for _, caution := range figure.Cautions(run) {
			c.warn("%s: %s", run.ID, caution)
		}
	}
	if len(runs) == 1 {
		bases, others = splitBaselines(bases)
	}
	if len(others) == 0 {
		return Comparison{}, fault.Inputf("%s measured one guard under one defence, "+
			"so there is nothing to compare it with", runs[0].ID).
			WithFix("name a second evaluation; `guardsmith list` shows them")
	}
	for _, other := range others {
		// Of equals, MaxFunc returns the first.
		base := slices.MaxFunc(bases, func(a, b runview.Subject) int { return likeness(a, other) - likeness(b, other) })
		if err := c.add(base, other); err != nil {
			return Comparison{}, err
		}
	}
	return c, nil
}

// check refuses runs that must not stand side by side.
func check(runs []results.Run) error {
	for i, run := range runs {
		if slices.ContainsFunc(runs[:i], func(r results.Run) bool { return r.ID == run.ID }) {
			return fault.Inputf("%s is named twice", run.ID).
				WithFix("to see how much one guard varies, measure it again with `guardsmith eval --first-replicate N`")
		}
		if run.Simulated != runs[0].Simulated {
			simulated, other := run, runs[0]
			if other.Simulated {
				simulated, other = other, simulated
			}
			return fault.Inputf("%s is simulated and %s is not, so a difference between them would mean nothing",
				simulated.ID, other.ID).
				WithFix("compare real runs with real ones, and simulated with simulated")
		}
	}
	return nil
}
