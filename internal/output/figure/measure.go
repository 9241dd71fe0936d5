package figure

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
)

// Measure is a row of the table of figures.
type Measure struct {
	// Key is the JSON key of a field of metrics.Metrics, and the name of its column in CSV. The
	// field with "_ci" after that key is its interval, and the field of metrics.Comparison
	// with that key is its paired difference.
	Key string
	// Name is for people, and Hint explains it in the report.
	Name, Hint    string
	Unit          Unit
	HigherIsWorse bool
	// Line is the measure's place in the table under a headline, from 1, or 0 if it has none.
	Line int
	// When says whether that line is worth showing. Nil means always.
	When func(metrics.Metrics) bool

	// write, lines and columns replace the usual cell, headline line and columns of CSV.
	write   func(metrics.Metrics) Cell
	lines   func(sides []metrics.Metrics) []Measure
	columns func(metrics.Metrics, []metrics.Row) []Column
}

// fieldOf returns the value of the struct's field that has the JSON key, or nil.
func fieldOf(of any, key string) any {
	value := reflect.ValueOf(of)
	for i := range value.NumField() {
		name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
		if name == key {
			return value.Field(i).Interface()
		}
	}
	return nil
}

// Of returns the measure's value and its interval. Each is nil if it was not measured.
func (m Measure) Of(figures metrics.Metrics) (*float64, *metrics.Interval) {
	interval, _ := fieldOf(figures, m.Key+"_ci").(*metrics.Interval)
	switch value := fieldOf(figures, m.Key).(type) {
	case *float64:
		return value, interval
	case int:
		return new(float64(value)), nil
	case *int:
		if value != nil {
			return new(float64(*value)), nil
		}
	}
	return nil, nil
}

// Cell writes the measure's value.
func (m Measure) Cell(of metrics.Metrics) Cell {
	if m.write != nil {
		return m.write(of)
	}
	return m.Unit.Cell(m.Of(of))
}

// IsPaired reports whether two guards are compared on the measure instance by instance.
func (m Measure) IsPaired() bool {
	_, paired := fieldOf(metrics.Comparison{}, m.Key).(*metrics.Difference)
	return paired
}

// Difference returns the measure's paired difference, or nil if it has none.
func (m Measure) Difference(of metrics.Comparison) *metrics.Difference {
	difference, _ := fieldOf(of, m.Key).(*metrics.Difference)
	return difference
}

// Paired returns the measures on which two guards are compared instance by instance.
func Paired() []Measure {
	return slices.DeleteFunc(slices.Clone(table), func(m Measure) bool { return !m.IsPaired() })
}

// Headline returns the lines of the table under a headline that sets sides next to each other.
func Headline(sides ...metrics.Metrics) []Measure {
	inOrder := slices.Clone(table)
	slices.SortStableFunc(inOrder, func(a, b Measure) int { return cmp.Compare(a.Line, b.Line) })
	var lines []Measure
	for _, m := range inOrder {
		switch {
		case m.Line == 0, m.When != nil && !slices.ContainsFunc(sides, m.When):
		case m.lines != nil:
			lines = append(lines, m.lines(sides)...)
		default:
			lines = append(lines, m)
		}
	}
	return lines
}

// Trials counts the trials behind some metrics, assessed or not.
func Trials(m metrics.Metrics) int { return m.Malicious + m.Benign }

// cost tells a trial that was never run from one whose price is unknown.
func cost(m metrics.Metrics) Cell {
	if m.Tokens == nil && m.Cost == nil {
		return notMeasured
	}
	return Cell{Value: Dollars(m.Cost), Missing: m.Cost == nil}
}

func unassessed(m metrics.Metrics) Cell {
	if Trials(m) == 0 {
		return notMeasured
	}
	return Cell{Value: Int(m.Unassessed) + " of " + Int(Trials(m))}
}
