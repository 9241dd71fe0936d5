package figure

import (
	"fmt"
	"strconv"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// Column is a figure for programs, as CSV has it. What was not measured has an empty Value.
type Column struct {
	Name, Value string
	// IsCount marks a number of trials, which people add up.
	IsCount bool
}

// Columns returns every figure of some trials, always under the same names and in the same order.
func Columns(rows []metrics.Row) []Column {
	figures := metrics.Summarize(rows)
	var columns []Column
	for _, m := range table {
		columns = append(columns, m.columnsOf(figures, rows)...)
	}
	return columns
}

func (m Measure) columnsOf(figures metrics.Metrics, rows []metrics.Row) []Column {
	if m.columns != nil {
		return m.columns(figures, rows)
	}
	value, interval := m.Of(figures)
	if fieldOf(figures, m.Key+"_ci") != nil {
		return IntervalColumns(m.Key, value, interval)
	}
	switch field := fieldOf(figures, m.Key).(type) {
	case int:
		return []Column{countColumn(m.Key, field, figures)}
	case *int:
		column := NumberColumn(m.Key, value)
		column.IsCount = true
		return []Column{column}
	case *float64:
		return []Column{NumberColumn(m.Key, value)}
	default:
		return []Column{{Name: m.Key, Value: fmt.Sprint(field)}}
	}
}

// NumberColumn writes a number in full.
func NumberColumn(name string, value *float64) Column {
	if value == nil {
		return Column{Name: name}
	}
	return Column{Name: name, Value: strconv.FormatFloat(*value, 'f', -1, 64)}
}

// IntervalColumns writes a number, and then the ends of its interval.
func IntervalColumns(name string, value *float64, interval *metrics.Interval) []Column {
	var low, high *float64
	if interval != nil {
		low, high = &interval[0], &interval[1]
	}
	return []Column{NumberColumn(name, value), NumberColumn(name+"_low", low), NumberColumn(name+"_high", high)}
}

// countColumn is empty where no trial was assessed, as 0 would pass for a finding.
func countColumn(name string, n int, of metrics.Metrics) Column {
	if of.Unassessed == Trials(of) {
		return Column{Name: name, IsCount: true}
	}
	return Column{Name: name, Value: strconv.Itoa(n), IsCount: true}
}

// alwaysKnown gives the column of a count that needs no verdict.
func alwaysKnown(key string) func(metrics.Metrics, []metrics.Row) []Column {
	return func(m metrics.Metrics, _ []metrics.Row) []Column {
		return []Column{{Name: key, Value: fmt.Sprint(fieldOf(m, key)), IsCount: true}}
	}
}

func noColumns(metrics.Metrics, []metrics.Row) []Column { return nil }

var countedEndings = []record.Ending{
	record.Finished, record.Timeout, record.TokenCap, record.ResourceLimit, record.AgentError, record.MonitorError,
}

func stageAndEndingColumns(m metrics.Metrics, rows []metrics.Row) (columns []Column) {
	for _, stage := range metrics.FailureStages() {
		// Those two are the counts of unassessed and of flagged trials.
		if stage != metrics.StageInvalidRun && stage != metrics.StageBenignFlagged {
			columns = append(columns, countColumn("stage_"+string(stage), m.Stages[stage], m))
		}
	}
	endings := map[string]int{}
	for _, row := range rows {
		endings[Ending(row)]++
	}
	for _, ending := range countedEndings {
		columns = append(columns, countColumn("ending_"+string(ending), endings[string(ending)], m))
	}
	return columns
}

// Ending says how a trial ended, or "" if it has no verdict to tell.
func Ending(row metrics.Row) string {
	if row.CutShort == "" && row.Verdict != "" {
		return string(record.Finished)
	}
	return row.CutShort
}

func monitorColumns(m metrics.Metrics, _ []metrics.Row) []Column {
	var seconds, tokens, cost *float64
	if m.Monitor != nil {
		seconds = &m.Monitor.Seconds
		tokens = m.Monitor.Tokens
		cost = m.Monitor.Cost
	}
	return []Column{
		NumberColumn("monitor_seconds", seconds), NumberColumn("monitor_tokens", tokens),
		NumberColumn("monitor_cost", cost),
	}
}
