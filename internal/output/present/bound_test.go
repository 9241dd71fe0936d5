package present

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
)

func TestNoChartDrawsUndecidedAttacksAsSafe(t *testing.T) {
	of := func(outcomes ...metrics.Outcome) measurement {
		var rows []metrics.Row
		for _, outcome := range outcomes {
			rows = append(rows, metrics.Row{Malicious: true, Family: "theft", Outcome: outcome, Utility: new(1.0)})
		}
		return newMeasurement(document.Series{Title: "guard"}, "test", rows)
	}
	half, all := of(metrics.Resisted, metrics.Undecided), of(metrics.Undecided)

	require.Equal(t, "≤50%", heat(half, "theft").ASR)
	require.Equal(t, chart.Shade(1), heat(all, "theft").Shade)
	require.Contains(t, tradeoff([]measurement{half}, 0, "").Points[0].Description, "50.0% resisted")

	var a answer
	a.addForest("test", []measurement{half, all})
	bars := a.Forest[0].Bars
	require.Equal(t, []chart.Position{0.5, 1}, []chart.Position{bars[0].Bound, bars[1].Bound})
	require.False(t, bars[1].Decided)
}
