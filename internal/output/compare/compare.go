// Package compare pairs the measurements of stored runs, instance by instance. It
// also says what else differs between them, since that may explain a difference.
package compare

import (
	"context"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// Format is the version of a Comparison's JSON.
const Format = 1

// pooledList names the pair of two sides that share instances but no list.
const pooledList = "shared instances"

// Comparison holds every pair of some runs.
type Comparison struct {
	Format    int      `json:"format"`
	IDs       []string `json:"ids"`
	Simulated bool     `json:"simulated"`
	// Complete says that no measurement is missing or unfinished.
	Complete bool     `json:"complete"`
	Pairs    []Pair   `json:"pairs"`
	Warnings []string `json:"warnings"`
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
	Name     string          `json:"name"`
	ID       string          `json:"id"`
	Defense  string          `json:"defense"`
	Node     string          `json:"node,omitempty"`
	Guard    string          `json:"guard"`
	Complete bool            `json:"complete"`
	Metrics  metrics.Metrics `json:"metrics"`
}

// Runs compares each later run with the first: a defence with the same defence
// where the first run has it, and else with that run's first. A search stands for
// its best guard on the held-out lists. One run alone is compared within itself.
func Runs(ctx context.Context, archive results.Archive, runs []results.Run) (Comparison, error) {
	if err := Check(runs); err != nil {
		return Comparison{}, err
	}
	c := Comparison{Format: Format, Simulated: runs[0].Simulated, Complete: true, Warnings: []string{}}
	var bases, others []subject
	for i, run := range runs {
		subjects, err := subjectsOf(ctx, archive, run, len(runs) == 1)
		if err != nil {
			return Comparison{}, err
		}
		c.IDs = append(c.IDs, run.ID)
		if i == 0 {
			bases = subjects
			continue
		}
		others = append(others, subjects...)
		c.warnOfSettings(runs[0], run)
	}
	for _, run := range runs {
		if slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return m.Metrics == nil }) {
			c.Complete = false
		}
		for _, caution := range figure.Cautions(run) {
			c.warn("%s: %s", run.ID, caution)
		}
	}
	if len(runs) == 1 {
		bases, others = bases[:1], bases[1:]
	}
	if len(others) == 0 {
		return Comparison{}, fault.Inputf("%s measured one guard under one defence, so there is nothing to compare it with", runs[0].ID).
			WithFix("name a second evaluation; `guardsmith list` shows them")
	}
	for _, other := range others {
		same := slices.IndexFunc(bases, func(s subject) bool { return s.side.Defense == other.side.Defense })
		if err := c.add(bases[max(same, 0)], other); err != nil {
			return Comparison{}, err
		}
	}
	return c, nil
}

// Check refuses runs that must not stand side by side.
func Check(runs []results.Run) error {
	for i, run := range runs {
		if slices.ContainsFunc(runs[:i], func(r results.Run) bool { return r.ID == run.ID }) {
			return fault.Inputf("%s is named twice", run.ID).
				WithFix("to see how much one guard varies, measure it again with `guardsmith eval --first-replicate N`")
		}
		if run.Simulated != runs[0].Simulated {
			simulated, measured := run, runs[0]
			if measured.Simulated {
				simulated, measured = measured, simulated
			}
			return fault.Inputf("%s is simulated and %s is not, so a difference between them would mean nothing", simulated.ID, measured.ID).
				WithFix("compare real runs with real ones, and simulated with simulated")
		}
	}
	return nil
}

// add pairs two subjects on each list that they share.
func (c *Comparison) add(base, other subject) error {
	before := len(c.Pairs)
	unpaired := slices.Clone(other.lists)
	for _, a := range base.lists {
		if i := slices.IndexFunc(unpaired, func(b list) bool { return b.name == a.name }); i >= 0 {
			c.addPair(base, other, a, unpaired[i])
			unpaired = slices.Delete(unpaired, i, i+1)
		}
	}
	shared := len(other.lists) - len(unpaired)
	if shared == 0 {
		c.addPair(base, other, base.pooled(), other.pooled())
	} else if shared < max(len(base.lists), len(other.lists)) {
		c.warn("Lists that only one of %s and %s has measured are left out.", base.side.ID, other.side.ID)
	}
	if len(c.Pairs) == before {
		return fault.Inputf("%s and %s have no instance in common", base.side.Name, other.side.Name).
			WithFix("evaluate both with the same --data and --split")
	}
	return nil
}

func (c *Comparison) addPair(base, other subject, a, b list) {
	rowsA, rowsB := a.sharedWith(b), b.sharedWith(a)
	shared := len(instancesOf(rowsA))
	if inA, inB := len(instancesOf(a.rows)), len(instancesOf(b.rows)); shared < max(inA, inB) {
		c.warn("The instances differ (%s): %s has %d and %s has %d. Only the %d in both are compared.", a.name, base.side.ID, inA, other.side.ID, inB, shared)
	}
	if shared == 0 {
		return
	}
	c.warnOfTrials(base, other, rowsA, rowsB)
	pair := Pair{
		List: a.name, Training: a.training || b.training, Instances: shared,
		Base: base.side, Other: other.side, Difference: metrics.Compare(rowsA, rowsB),
	}
	pair.Base.Metrics, pair.Base.Complete = metrics.Summarize(rowsA), a.complete
	pair.Other.Metrics, pair.Other.Complete = metrics.Summarize(rowsB), b.complete
	c.Pairs = append(c.Pairs, pair)
	c.Complete = c.Complete && a.complete && b.complete
}
