package runview

import (
	"context"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/alone"
	"guardsmith/internal/run/results"
)

// The names under which lists are pooled.
const (
	HeldOut  = "held-out"
	AllLists = "all lists"
)

// List is a measurement with its rows. It has none until it has begun.
type List struct {
	results.Measurement
	Rows []metrics.Row
}

// Subject is one guard under one defence, on one agent and model.
type Subject struct {
	RunID string
	// Config has the subject's own agent and model.
	Config config.Config
	// Lists is never empty.
	Lists []List
}

// Run reads a run, with its progress current, and its cost alone even if it was stored without.
func Run(ctx context.Context, archive results.Archive, id string) (results.Run, error) {
	run, err := archive.Run(ctx, id)
	if err == nil {
		err = AddProgress(ctx, archive, &run)
	}
	if err == nil && run.Phase == results.PhaseDone && run.Alone == nil && run.Plan != "" {
		run.Alone, err = alone.OfStored(ctx, archive, run)
	}
	return run, err
}

// First returns the first measurement, whose node, guard, defence and victim all share.
func (s Subject) First() results.Measurement { return s.Lists[0].Measurement }

// Guard returns the hash of the subject's guard and a name for it. A baseline has no
// guard, so its defence stands for both.
func (s Subject) Guard() (hash, name string) {
	m := s.First()
	switch {
	case !defense.UsesGuard(m.Defense):
		return m.Defense, m.Defense
	case m.Node != "":
		return m.Guard, m.Node
	case m.GuardName != "":
		return m.Guard, m.GuardName
	case s.Config.Guard != "":
		return m.Guard, filepath.Base(s.Config.Guard)
	default:
		return m.Guard, "seed"
	}
}

// Pool joins the held-out lists into one, or all the lists if none is held out.
func (s Subject) Pool() List {
	heldOut := slices.DeleteFunc(slices.Clone(s.Lists), func(l List) bool { return l.Training })
	if len(heldOut) > 0 {
		return Join(HeldOut, heldOut)
	}
	return Join(AllLists, s.Lists)
}

// Join makes one list of several, in which a trial that is on two of them counts once.
func Join(name string, lists []List) List {
	first := lists[0]
	joined := List{Measurement: results.Measurement{
		Node: first.Node, Guard: first.Guard, Defense: first.Defense, GuardName: first.GuardName, Victim: first.Victim,
		List: name, Complete: true,
	}}
	for _, list := range lists {
		joined.Training = joined.Training || list.Training
		joined.Complete = joined.Complete && list.Complete
		joined.Rows = append(joined.Rows, list.Rows...)
	}
	return joined.withRows(metrics.Distinct(joined.Rows))
}

// Instances returns the identities of the list's instances.
func (l List) Instances() map[string]bool {
	instances := map[string]bool{}
	for _, row := range l.Rows {
		instances[row.Identity()] = true
	}
	return instances
}

// SharedWith cuts the list down to the instances that another has too.
func (l List) SharedWith(other List) List {
	theirs := other.Instances()
	return l.withRows(slices.DeleteFunc(slices.Clone(l.Rows),
		func(row metrics.Row) bool { return !theirs[row.Identity()] }))
}

func (l List) withRows(rows []metrics.Row) List {
	l.Rows = rows
	l.Metrics = new(metrics.Summarize(rows))
	l.Families = metrics.ByFamily(rows)
	return l
}
