package text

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

// csvLine is a line of CSV that knows its columns' names.
type csvLine struct{ names, cells []string }

func (r *csvLine) add(name string, value any) {
	r.names, r.cells = append(r.names, name), append(r.cells, escape.CSVCell(fmt.Sprint(value)))
}

func (r *csvLine) addColumns(columns ...figure.Column) {
	for _, column := range columns {
		r.add(column.Name, column.Value)
	}
}

// writeCSV takes the header from blank, so that there is one even without lines.
func writeCSV(w io.Writer, blank csvLine, lines []csvLine) error {
	cells := [][]string{blank.names}
	for _, line := range lines {
		cells = append(cells, line.cells)
	}
	return csv.NewWriter(w).WriteAll(cells)
}

// evalCSV writes a line for each measurement, and one for each of its families.
func evalCSV(w io.Writer, run results.Run, subjects []runview.Subject) error {
	var lines []csvLine
	for _, subject := range subjects {
		for _, list := range subject.Lists {
			lines = append(lines, evalLine(run, files.CellOf(subject), list.Measurement, "", list.Rows))
			for _, family := range familyOrder(list.Families) {
				rows := slices.DeleteFunc(slices.Clone(list.Rows), func(row metrics.Row) bool { return row.FamilyName() != family })
				lines = append(lines, evalLine(run, files.CellOf(subject), list.Measurement, family, rows))
			}
		}
	}
	return writeCSV(w, evalLine(run, files.Cell{}, results.Measurement{}, "", nil), lines)
}

func (r *csvLine) addCell(prefix string, cell files.Cell) {
	r.add(prefix+"guard", cell.Guard)
	r.add(prefix+"guard_name", cell.GuardName)
	r.add(prefix+"agent", cell.Agent)
	r.add(prefix+"model", cell.Model)
	r.add(prefix+"endpoint", cell.Endpoint)
	r.add(prefix+"judge", cell.Judge)
}

func evalLine(run results.Run, cell files.Cell, of results.Measurement, family string, rows []metrics.Row) csvLine {
	var r csvLine
	r.add("id", run.ID)
	r.add("simulated", run.Simulated)
	r.add("complete", of.Complete)
	r.add("defense", of.Defense)
	r.add("list", of.List)
	r.add("training", of.Training)
	r.add("family", family)
	r.addColumns(figure.Columns(rows)...)
	r.addCell("", cell)
	return r
}
