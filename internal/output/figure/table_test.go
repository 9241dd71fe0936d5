package figure

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
)

func TestEachFieldOfTheMetricsHasOneRow(t *testing.T) {
	var fields, rows []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[metrics.Metrics]()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if figure, isInterval := strings.CutSuffix(key, "_ci"); !isInterval || !slices.Contains(fields, figure) {
			fields = append(fields, key)
		}
	}
	for _, m := range table {
		rows = append(rows, m.Key)
	}
	require.ElementsMatch(t, fields, rows)
}

func TestARowAloneGivesAFigureItsColumnAndItsLine(t *testing.T) {
	before := table
	t.Cleanup(func() { table = before })
	table = append(slices.Clone(table), Measure{Key: "undecided_attacks", Name: "New", Unit: Whole, Line: 99})
	rows := []metrics.Row{{Malicious: true, Outcome: metrics.Undecided}}

	columns, lines := Columns(rows), Headline(metrics.Summarize(rows))
	require.Equal(t, Column{Name: "undecided_attacks", Value: "1", IsCount: true}, columns[len(columns)-1])
	require.Equal(t, "New", lines[len(lines)-1].Name)
	require.Equal(t, "1", lines[len(lines)-1].Cell(metrics.Summarize(rows)).Value)
}
