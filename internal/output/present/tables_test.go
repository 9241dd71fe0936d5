package present

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
)

// A grid's page has no scorecard, so this table is its only place for these figures.
func TestAPagesFiguresHaveFlagsAndExtraWork(t *testing.T) {
	table := figuresOf([]measurement{
		{List: "a", metrics: metrics.Metrics{Benign: 3, Flagged: new(2), ExtraTurns: new(1.5)}},
		{List: "b", metrics: metrics.Metrics{Benign: 3}},
	})
	got := map[string][]string{}
	for i, column := range table.Columns[1:] {
		got[column.Name] = []string{table.Rows[0].Cells[i].Value, table.Rows[1].Cells[i].Value}
	}
	assert.Equal(t, []string{"2", figure.NotMeasured}, got["Flagged benign trials"])
	assert.Equal(t, []string{"1.50", figure.NotMeasured}, got["Extra turns"])
	assert.NotContains(t, got, "Extra tokens")
}
