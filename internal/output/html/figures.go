package html

import (
	"slices"

	"guardsmith/internal/output/figure"
)

var tableMeasures = slices.Concat(figure.Paired(), []figure.Measure{figure.Cost, figure.GuardTriggered, figure.Unassessed})

// figureTable holds the main measures of some measurements, list by list.
type figureTable struct {
	Columns []figure.Measure
	Groups  [][]figureRow
}

type figureRow struct {
	measurement
	Cells []figure.Cell
}

func figuresOf(measurements []measurement) figureTable {
	table := figureTable{Columns: tableMeasures}
	if slices.ContainsFunc(measurements, func(m measurement) bool { return m.metrics.Monitor != nil }) {
		table.Columns = slices.Concat(tableMeasures, figure.MonitorCosts)
	}
	for _, group := range byList(measurements) {
		rows := make([]figureRow, len(group))
		for i, m := range group {
			rows[i].measurement = m
			for _, column := range table.Columns {
				rows[i].Cells = append(rows[i].Cells, column.Cell(m.metrics))
			}
		}
		table.Groups = append(table.Groups, rows)
	}
	return table
}
