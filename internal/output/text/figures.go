package text

import (
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
)

// unmeasured stands in a table for a figure that was not measured.
const unmeasured = "-"

const (
	intervalLegend = "Brackets hold 95% intervals, and " + unmeasured + " is what was not measured."
	starLegend     = "Brackets hold 95% intervals. A * marks a difference whose interval leaves out zero."
)

func cellText(c figure.Cell) string {
	if c.Value == figure.NotMeasured {
		return unmeasured
	}
	return c.String()
}

// full writes a measure with its interval, and brief without.
func full(m figure.Measure, of metrics.Metrics) string { return cellText(m.Cell(of)) }

func brief(m figure.Measure, of metrics.Metrics) string {
	return cellText(figure.Cell{Value: m.Cell(of).Value})
}

// change writes a paired difference, with a star if it is more than noise.
func change(m figure.Measure, of *metrics.Comparison) string {
	if of == nil {
		return unmeasured
	}
	d := m.Difference(*of)
	if d != nil && d.Distinguishable {
		return "* " + m.Unit.Change(d).String()
	}
	return cellText(m.Unit.Change(d))
}

// contrast sets two measurements side by side. It has a column of paired
// differences unless difference is nil.
func contrast(names [2]string, a, b metrics.Metrics, difference *metrics.Comparison) table {
	t := table{header: []string{"", names[0], names[1]}}
	if difference != nil {
		t.header = append(t.header, "Paired difference")
	}
	for _, m := range figure.Headline(a, b) {
		row := []string{m.Name, full(m, a), full(m, b)}
		if row[1] == unmeasured && row[2] == unmeasured {
			continue
		}
		if difference != nil && m.IsPaired() {
			row = append(row, change(m, difference))
		}
		t.add(row...)
	}
	return t
}
