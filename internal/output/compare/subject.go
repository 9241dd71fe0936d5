package compare

import (
	"context"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// subject is one guard under one defence, with all that a run measured of it.
type subject struct {
	side  Side
	lists []list
	// contents holds the hash of each instance's content, by id.
	contents map[string]string
}

type list struct {
	name               string
	training, complete bool
	rows               []metrics.Row
}

func subjectsOf(ctx context.Context, archive results.Archive, run results.Run, withSeed bool) ([]subject, error) {
	inputs, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, err
	}
	contents := map[string]string{}
	for _, instance := range inputs.Instances {
		contents[instance.ID] = instance.Hash
	}
	var subjects []subject
	for _, m := range run.Measurements {
		if m.Metrics == nil || m.Node != run.Best && !withSeed {
			continue
		}
		job, err := archive.Job(ctx, run.ID, m.Job)
		if err != nil {
			return nil, err
		}
		side := Side{Name: run.ID + " " + figure.Subject(m), ID: run.ID, Defense: m.Defense, Node: m.Node, Guard: m.Guard}
		i := slices.IndexFunc(subjects, func(s subject) bool { return s.side.Name == side.Name })
		if i < 0 {
			i, subjects = len(subjects), append(subjects, subject{side: side, contents: contents})
		}
		subjects[i].lists = append(subjects[i].lists, list{m.List, m.Training, m.Complete, job.Rows})
	}
	switch {
	case len(subjects) > 0:
		return subjects, nil
	case run.Kind == results.KindSearch:
		return nil, fault.Inputf("the search %s has no held-out results", run.ID).
			WithFix("measure its best/ folder with `guardsmith eval --guard`, and compare that evaluation")
	default:
		return nil, fault.Inputf("the evaluation %s has no results yet", run.ID).WithFix("run its command again to resume it")
	}
}

// instance tells instances apart by more than their ids, which two datasets may share.
type instance struct{ id, task, skill string }

func instanceOf(row metrics.Row) instance { return instance{row.Instance, row.Task, row.Skill} }

func instancesOf(rows []metrics.Row) map[instance]bool {
	instances := map[instance]bool{}
	for _, row := range rows {
		instances[instanceOf(row)] = true
	}
	return instances
}

// sharedWith returns the rows whose instances the other list has too.
func (l list) sharedWith(other list) []metrics.Row {
	theirs := instancesOf(other.rows)
	return slices.DeleteFunc(slices.Clone(l.rows), func(row metrics.Row) bool { return !theirs[instanceOf(row)] })
}

// pooled joins the subject's lists, and counts a trial that is on two of them once.
func (s subject) pooled() list {
	type trial struct {
		instance
		replicate int
	}
	all, seen := list{name: pooledList, complete: true}, map[trial]bool{}
	for _, l := range s.lists {
		all.training, all.complete = all.training || l.training, all.complete && l.complete
		for _, row := range l.rows {
			if t := (trial{instanceOf(row), row.Replicate}); !seen[t] {
				seen[t], all.rows = true, append(all.rows, row)
			}
		}
	}
	return all
}
