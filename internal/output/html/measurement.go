package html

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/runview"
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

func measurementOf(s subject, name string, list runview.List) measurement {
	return measurement{subject: s, List: name, Partial: !list.Complete, rows: list.Rows, metrics: metrics.Summarize(list.Rows)}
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

// onInstances returns the rows whose instance is in the set.
func onInstances(rows []metrics.Row, instances map[string]bool) []metrics.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row metrics.Row) bool { return !instances[row.Instance] })
}
