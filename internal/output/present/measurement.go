package present

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/run/runview"
)

// measurement is the trials of one subject on one list.
type measurement struct {
	document.Series
	// List is the list's name, marked if searches select on it.
	List    string
	Partial bool
	// Folded marks a search's cheap list, which has a row for every node and says the least.
	Folded bool

	rows    []metrics.Row
	metrics metrics.Metrics
}

func newMeasurement(s document.Series, list string, rows []metrics.Row) measurement {
	return measurement{Series: s, List: list, rows: rows, metrics: metrics.Summarize(rows)}
}

const trainingMark = " (training)"

func measurementOf(s document.Series, name string, list runview.List) measurement {
	m := newMeasurement(s, name, list.Rows)
	m.Partial = !list.Complete
	return m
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
