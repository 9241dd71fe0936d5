package present

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// csvTable takes its header from a blank line, so that it has one even without lines.
type csvTable struct {
	blank csvLine
	lines []csvLine
}

func (t csvTable) write(w io.Writer) error {
	records := make([][]string, 1+len(t.lines))
	for _, column := range t.blank {
		records[0] = append(records[0], column.Name)
	}
	for i, line := range t.lines {
		for _, column := range line {
			records[1+i] = append(records[1+i], escape.CSVCell(column.Value))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvLine is a line of CSV that knows its columns' names.
type csvLine []figure.Column

func (l *csvLine) add(name string, value any) {
	*l = append(*l, figure.Column{Name: name, Value: fmt.Sprint(value)})
}

func (l *csvLine) addNumber(name string, value *float64) {
	*l = append(*l, figure.NumberColumn(name, value))
}

func (l *csvLine) addInterval(name string, value *float64, interval *metrics.Interval) {
	*l = append(*l, figure.IntervalColumns(name, value, interval)...)
}

func (l *csvLine) addDifference(name string, d *metrics.Difference) {
	if d == nil {
		l.addInterval(name, nil, nil)
	} else {
		l.addInterval(name, &d.Value, &d.CI)
	}
}

func (l *csvLine) addCell(prefix string, cell files.Labels) {
	l.add(prefix+"guard", cell.Guard)
	l.add(prefix+"guard_name", cell.GuardName)
	l.add(prefix+"agent", cell.Agent)
	l.add(prefix+"model", cell.Model)
	l.add(prefix+"endpoint", cell.Endpoint)
	l.add(prefix+"judge", cell.Judge)
}

// The levels of a line of CSV. Each level holds every trial.
const (
	listLevel   = "list"
	familyLevel = "family"
	pooledLevel = "pooled"
)

// listsCSV has a line for each list of each subject, and one for each of the list's families.
// Then come the pools of the subjects in pooled.
func listsCSV(run results.Run, subjects, pooled []runview.Subject) csvTable {
	t := csvTable{blank: listLine(run, files.Labels{}, listLevel, runview.List{}, "")}
	for _, subject := range subjects {
		cell := files.LabelsOf(subject)
		for _, list := range subject.Lists {
			t.lines = append(t.lines, listLine(run, cell, listLevel, list, ""))
			for _, family := range familyOrder(list.Families) {
				part := list
				part.Rows = slices.DeleteFunc(slices.Clone(list.Rows),
					func(row metrics.Row) bool { return row.FamilyName() != family })
				t.lines = append(t.lines, listLine(run, cell, familyLevel, part, family))
			}
		}
	}
	for _, subject := range pooled {
		t.lines = append(t.lines, listLine(run, files.LabelsOf(subject), pooledLevel, subject.Pool(), ""))
	}
	return t
}

// listLine gives each level its own columns of counts, so that no column's sum counts a trial at two levels.
func listLine(run results.Run, cell files.Labels, level string, of runview.List, family string) csvLine {
	var line csvLine
	line.add("id", run.ID)
	line.add("simulated", run.Simulated)
	line.add("complete", of.Complete)
	line.add("defense", of.Defense)
	line.add("list", of.List)
	line.add("training", of.Training)
	line.add("family", family)
	figures := figure.Columns(of.Rows)
	for _, column := range figures {
		if column.IsCount && level != listLevel {
			column.Value = ""
		}
		line = append(line, column)
	}
	line.addCell("", cell)
	line.add("level", level)
	for _, owner := range []string{pooledLevel, familyLevel} {
		for _, column := range figures {
			if level != owner {
				column.Value = ""
			}
			if column.IsCount {
				line.add(owner+"_"+column.Name, column.Value)
			}
		}
	}
	return line
}
