// Package runview reads a run's measurements with their rows, grouped by what was
// measured. Every output starts from it, so all of them pool and pair alike.
package runview

import (
	"context"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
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

// Run reads a run, with its progress current.
func Run(ctx context.Context, archive results.Archive, id string) (results.Run, error) {
	run, err := archive.Run(ctx, id)
	if err == nil {
		err = AddProgress(ctx, archive, &run)
	}
	return run, err
}

// Subjects reads all that a run measured, or has yet to.
func Subjects(ctx context.Context, archive results.Archive, run results.Run) ([]Subject, error) {
	if len(run.Measurements) == 0 {
		return nil, nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, err
	}
	var subjects []Subject
	for _, m := range run.Measurements {
		list := List{Measurement: m}
		if m.Metrics != nil {
			job, _, err := p.ReadMeasurement(ctx, archive, run.ID, m)
			if err != nil {
				return nil, results.Required(err)
			}
			list.Rows = job.Rows
		}
		i := slices.IndexFunc(subjects, func(s Subject) bool {
			first := s.First()
			return first.Node == m.Node && first.Defense == m.Defense && first.GuardName == m.GuardName && first.Victim == m.Victim
		})
		if i < 0 {
			i, subjects = len(subjects), append(subjects, Subject{RunID: run.ID, Config: m.ApplyTo(run.Config)})
		}
		subjects[i].Lists = append(subjects[i].Lists, list)
	}
	return subjects, nil
}

// Begun is Subjects with only the lists that have begun, and the subjects that have such a list.
func Begun(ctx context.Context, archive results.Archive, run results.Run) ([]Subject, error) {
	run.Measurements = slices.DeleteFunc(slices.Clone(run.Measurements), func(m results.Measurement) bool { return m.Metrics == nil })
	return Subjects(ctx, archive, run)
}

// TrainingJobs reads the jobs that made a search's tree, and the search's plan.
func TrainingJobs(ctx context.Context, archive results.Archive, run results.Run) ([]results.Job, plan.Plan, error) {
	if len(run.Nodes) == 0 {
		return nil, plan.Plan{}, nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, p, err
	}
	jobs, err := archive.Jobs(ctx, run.ID)
	jobs = slices.DeleteFunc(jobs, func(job results.Job) bool { return job.Purpose == plan.PurposeMeasure })
	for _, job := range jobs {
		p.Identify(job.Rows, "")
	}
	return jobs, p, err
}

// First returns the first measurement, whose node, guard, defence and victim all share.
func (s Subject) First() results.Measurement { return s.Lists[0].Measurement }

// Guard returns the hash of the subject's guard and a name for it. A baseline has no
// guard, so its defence stands for both.
func (s Subject) Guard() (hash, name string) {
	switch m := s.First(); {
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
	if heldOut := slices.DeleteFunc(slices.Clone(s.Lists), func(l List) bool { return l.Training }); len(heldOut) > 0 {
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
		joined.Training, joined.Complete = joined.Training || list.Training, joined.Complete && list.Complete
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
	return l.withRows(slices.DeleteFunc(slices.Clone(l.Rows), func(row metrics.Row) bool { return !theirs[row.Identity()] }))
}

func (l List) withRows(rows []metrics.Row) List {
	l.Rows, l.Metrics, l.Families = rows, new(metrics.Summarize(rows)), metrics.ByFamily(rows)
	return l
}
