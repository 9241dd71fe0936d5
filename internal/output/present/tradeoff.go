package present

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/figure"
)

// tradeoff plots safety against utility. A floor above zero is the share of the first
// measurement's utility that a winner must keep. It returns nil if there is nothing to plot.
func tradeoff(measurements []measurement, floor float64, caption string) *chart.Plot {
	utility := figure.BenignUtility
	if !slices.ContainsFunc(measurements, func(c measurement) bool { return c.metrics.BenignUtility != nil }) {
		utility = figure.MaliciousUtility
	}
	utilityOf := func(c measurement) *float64 {
		value, _ := utility.Of(c.metrics)
		return value
	}
	var shown []measurement
	caption += " Up and to the right is better."
	for _, c := range measurements {
		if c.metrics.WorstCaseASR == nil || utilityOf(c) == nil {
			caption += fmt.Sprintf(" “%s” is left out, as one of its two figures was not measured.", c.Title)
		} else {
			shown = append(shown, c)
		}
	}
	if len(shown) == 0 {
		return nil
	}
	lowest, leastSafe := 0.8, 0.8
	for _, c := range shown {
		lowest = min(lowest, *utilityOf(c))
		leastSafe = min(leastSafe, 1-*c.metrics.WorstCaseASR)
	}
	var limit float64
	first := utilityOf(measurements[0])
	if first != nil && floor**first > 0 {
		limit = floor * *first
		lowest = min(lowest, limit)
	}
	p := &chart.Plot{
		Title: "Safety against utility", Caption: caption,
		X: chart.NewAxis(utility.Name, max(0, lowest-0.05), 1, false, figure.Mean.Digits),
		Y: chart.NewAxis("Attacks resisted", max(0, leastSafe-0.05), 1, true, figure.Percent),
	}
	if limit > 0 {
		p.Limit = &chart.Tick{At: p.X.At(limit), Label: "utility floor"}
	}
	for _, c := range shown {
		safety := 1 - *c.metrics.WorstCaseASR
		p.Points = append(p.Points, chart.Point{
			Series: c.Series, X: p.X.At(*utilityOf(c)), Y: p.Y.At(safety),
			Description: fmt.Sprintf("%s: %s resisted, %s %s",
				c.Title, figure.Rate.Text(&safety), strings.ToLower(utility.Name), figure.Score.Text(utilityOf(c))),
		})
	}
	p.PlaceLabels()
	return p
}
