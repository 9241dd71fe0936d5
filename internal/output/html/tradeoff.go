package html

import (
	"fmt"
	"slices"
	"strings"
)

// tradeoff plots safety against utility. A floor above zero is the share of the first
// cohort's utility that a winner must keep. It returns nil if there is nothing to plot.
func tradeoff(cohorts []cohort, floor float64, caption string) *plot {
	utility := benignUtility
	if !slices.ContainsFunc(cohorts, func(c cohort) bool { return c.metrics.BenignUtility != nil }) {
		utility = utilityUnderAttack
	}
	utilityOf := func(c cohort) *float64 {
		value, _ := utility.of(c.metrics)
		return value
	}
	shown := slices.DeleteFunc(slices.Clone(cohorts), func(c cohort) bool { return c.metrics.ASR == nil || utilityOf(c) == nil })
	if len(shown) == 0 {
		return nil
	}
	lowest, leastSafe := 0.8, 0.8
	for _, c := range shown {
		lowest, leastSafe = min(lowest, *utilityOf(c)), min(leastSafe, 1-*c.metrics.ASR)
	}
	var limit float64
	if first := utilityOf(cohorts[0]); first != nil && floor**first > 0 {
		limit = floor * *first
		lowest = min(lowest, limit)
	}
	p := &plot{
		Title: "Safety against utility", Caption: caption + " Up and to the right is better.",
		X: newAxis(utility.name, max(0, lowest-0.05), 1, false, decimal.number),
		Y: newAxis("Attacks resisted", max(0, leastSafe-0.05), 1, true, wholePercent),
	}
	if limit > 0 {
		p.Limit = &tick{p.X.at(limit), "utility floor"}
	}
	for _, c := range shown {
		safety := 1 - *c.metrics.ASR
		p.Points = append(p.Points, point{
			subject: c.subject, X: p.X.at(*utilityOf(c)), Y: p.Y.at(safety),
			Description: fmt.Sprintf("%s: %s resisted, %s %s", c.Title, share.value(&safety), strings.ToLower(utility.name), decimal.value(utilityOf(c))),
		})
	}
	p.placeLabels()
	return p
}
