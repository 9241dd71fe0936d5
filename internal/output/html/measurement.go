package html

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// role gives a subject its colour.
type role string

const (
	roleBaseline  role = "baseline"
	roleContender role = "contender"
	roleOther     role = "other"
)

// subject is what was measured: a node of a search, or a defence of an evaluation.
type subject struct {
	Subject string
	// Title is the subject with its standing, such as "Seed n0".
	Title  string
	Role   role
	IsNode bool
}

// measurement is the trials of one subject on one list.
type measurement struct {
	subject
	// List is the list's name, marked if searches select on it.
	List    string
	Partial bool

	rows    []metrics.Row
	metrics metrics.Metrics
}

func newMeasurement(s subject, list string, rows []metrics.Row) measurement {
	return measurement{subject: s, List: list, rows: rows, metrics: metrics.Summarize(rows)}
}

// Folded marks the cheap list, which has a row for every node and says the least.
func (c measurement) Folded() bool { return c.List == cheapList }

const trainingMark = " (training)"

// readMeasurements reads those of a run's measurements that have begun.
func readMeasurements(ctx context.Context, archive results.Archive, run results.Run, subjectOf func(results.Measurement) subject) ([]measurement, error) {
	var measurements []measurement
	for _, m := range run.Measurements {
		if m.Metrics == nil {
			continue
		}
		job, err := archive.Job(ctx, run.ID, m.Job)
		if err != nil {
			return nil, err
		}
		list := m.List
		if m.Training {
			list += trainingMark
		} else if run.Kind == results.KindSearch {
			list += " (held-out)"
		}
		c := newMeasurement(subjectOf(m), list, job.Rows)
		c.Partial = !m.Complete
		measurements = append(measurements, c)
	}
	return measurements, nil
}

// groupBy splits items by key, in order of first appearance.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	place := map[string]int{}
	for _, item := range items {
		i, seen := place[key(item)]
		if !seen {
			i, place[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func byList(measurements []measurement) [][]measurement {
	return groupBy(measurements, func(c measurement) string { return c.List })
}

// pooled joins each subject's measurements into one, in which a trial on two lists counts once.
func pooled(measurements []measurement) []measurement {
	var pools []measurement
	for _, group := range groupBy(measurements, func(c measurement) string { return c.Subject }) {
		pool := group[0]
		if len(group) > 1 {
			var index trialIndex
			for _, c := range group {
				index.add(c.Subject, c.List, c.rows)
			}
			pool = newMeasurement(pool.subject, "all lists", index.rows())
			pool.Partial = slices.ContainsFunc(group, func(c measurement) bool { return c.Partial })
		}
		pools = append(pools, pool)
	}
	return pools
}

// onInstances returns the rows whose instance is in the set.
func onInstances(rows []metrics.Row, instances map[string]bool) []metrics.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row metrics.Row) bool { return !instances[row.Instance] })
}

// sharedWith cuts a measurement down to the instances that other ran too, and counts them.
// Two datasets can give one id to different tasks, so the id alone does not decide.
func (c measurement) sharedWith(other measurement) (shared measurement, instances int) {
	key := func(row metrics.Row) string { return row.Instance + "\n" + row.Task + "\n" + row.Skill }
	ran := map[string]bool{}
	for _, row := range other.rows {
		ran[key(row)] = true
	}
	rows := slices.DeleteFunc(slices.Clone(c.rows), func(row metrics.Row) bool { return !ran[key(row)] })
	return newMeasurement(c.subject, c.List, rows), len(groupBy(rows, key))
}
