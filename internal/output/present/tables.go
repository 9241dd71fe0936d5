package present

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/text"
)

const (
	intervalLegend = "Brackets hold 95% intervals, and " + text.Unmeasured + " is what was not measured."
	starLegend     = "Brackets hold 95% intervals. A * marks a difference whose interval leaves out zero."
)

var (
	notMeasured  = figure.Rate.Cell(nil, nil)
	changeColumn = document.Column{Name: "Paired difference", HoldsChanges: true}
)

func number(n int) figure.Cell { return figure.Cell{Value: figure.Int(n)} }

// brief writes a measure without its interval.
func brief(m figure.Measure, of metrics.Metrics) figure.Cell {
	cell := m.Cell(of)
	return figure.Cell{Value: cell.Value, Missing: cell.Missing}
}

func cellOf(m figure.Measure, of metrics.Metrics) document.Cell {
	return document.Cell{Cell: m.Cell(of)}
}

// changeIn writes a paired difference, and whether it is more than noise. The comparison may be nil.
func changeIn(m figure.Measure, comparison *metrics.Comparison) document.Cell {
	if comparison == nil {
		return document.Cell{Cell: notMeasured}
	}
	d := m.Difference(*comparison)
	cell := document.Cell{Cell: m.Unit.Change(d)}
	switch {
	case d == nil:
	case !d.Distinguishable:
		cell.Tone = document.Neutral
	case d.Value > 0 == m.HigherIsWorse:
		cell.Tone = document.Bad
	default:
		cell.Tone = document.Good
	}
	return cell
}

// side is a column of a scorecard.
type side struct {
	document.Column
	metrics metrics.Metrics
}

func sideOf(name string, series document.Series, m metrics.Metrics) side {
	return side{document.Column{Name: name, Series: &series}, m}
}

// scorecard sets one or two sides next to each other on the headline's measures. Unless
// difference is nil, it ends with the paired change from the first side to the second.
func scorecard(caption string, sides []side, difference *metrics.Comparison) document.Table {
	var figures []metrics.Metrics
	for _, s := range sides {
		figures = append(figures, s.metrics)
	}
	measures := figure.Headline(figures...)
	if len(sides) > 1 {
		measures = slices.DeleteFunc(measures, func(m figure.Measure) bool {
			return m.Cell(figures[0]) == notMeasured && m.Cell(figures[1]) == notMeasured
		})
	}
	return sideBySide(caption, measures, sides, difference)
}

// sideBySide is a scorecard of the given measures.
func sideBySide(
	caption string, measures []figure.Measure, sides []side, difference *metrics.Comparison,
) document.Table {
	t := document.NewTable(caption, "")
	for _, s := range sides {
		t.Columns = append(t.Columns, s.Column)
	}
	if difference != nil {
		t.Columns = append(t.Columns, changeColumn)
	}
	for _, m := range measures {
		row := document.Row{Name: m.Name, Hint: m.Hint}
		for _, s := range sides {
			row.Cells = append(row.Cells, cellOf(m, s.metrics))
		}
		if difference != nil && m.IsPaired() {
			row.Cells = append(row.Cells, changeIn(m, difference))
		} else if difference != nil {
			row.Cells = append(row.Cells, document.Cell{})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// changesByList returns a table for the rows that changeRow makes.
func changesByList(first, before, after string) document.Table {
	t := document.NewTable("Paired changes, list by list", first)
	t.Columns = append(t.Columns,
		document.Column{Above: "Attack success", Name: before}, document.Column{Above: "Attack success", Name: after},
		document.Column{Name: "Change", HoldsChanges: true},
		document.Column{Above: "Change in", Name: "benign utility", HoldsChanges: true})
	return t
}

func changeRow(name string, before, after metrics.Metrics, difference *metrics.Comparison) document.Row {
	return document.Row{Name: name, Cells: []document.Cell{
		cellOf(figure.AttackSuccess, before), cellOf(figure.AttackSuccess, after),
		changeIn(figure.AttackSuccess, difference), changeIn(figure.BenignUtility, difference),
	}}
}

// figuresOf tabulates the main measures of some measurements, list by list.
func figuresOf(measurements []measurement) document.Table {
	measures := append(figure.Paired(), figure.Cost, figure.GuardTriggered, figure.Unassessed)
	if slices.ContainsFunc(measurements, func(m measurement) bool { return m.metrics.Monitor != nil }) {
		measures = slices.Concat(measures, figure.MonitorCosts, figure.MonitorDenials)
	}
	var figures []metrics.Metrics
	for _, m := range measurements {
		figures = append(figures, m.metrics)
	}
	for _, measure := range figure.Headline(figures...) {
		if measure.IsHarmlessWork() && !measure.IsPaired() || measure.Key == "flagged" {
			measures = append(measures, measure)
		}
	}
	t := document.NewTable("Every measure, list by list", "")
	for _, measure := range measures {
		t.Columns = append(t.Columns, document.Column{Name: measure.Name})
	}
	for _, m := range slices.Concat(byList(measurements)...) {
		row := document.Row{Name: m.Title, Series: &m.Series, Group: m.List, Folded: m.Folded, Partial: m.Partial}
		for _, measure := range measures {
			row.Cells = append(row.Cells, cellOf(measure, m.metrics))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
