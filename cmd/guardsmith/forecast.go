package main

import (
	"context"
	"fmt"
	"strings"

	"guardsmith/internal/forecast"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
)

// forecast does without the store if it cannot be read, since no run should fail for want of an estimate.
func (a *app) forecast(
	ctx context.Context,
	archive results.Archive,
	id string,
	p plan.Plan,
) (forecast.Forecast, error) {
	f, err := forecast.Of(ctx, archive, id, p)
	if err == nil || ctx.Err() != nil {
		return f, err
	}
	a.warn(fmt.Errorf("the estimate leaves out what is stored: %w", err))
	return forecast.Of(ctx, results.Archive{}, id, p)
}

func describeAmount(p plan.Plan, amount forecast.Amount) string {
	work := []string{figure.Count(amount.Trials, "trial")}
	if amount.Verdicts > amount.Trials {
		work = append(work, figure.Count(amount.Verdicts, "verdict"))
	}
	if amount.Lures > 0 {
		work = append(work, figure.Count(amount.Lures, "lure"))
	}
	if p.Refines() {
		work = append(work, figure.Count(amount.Refinements, "refinement"))
	}
	var cost []string
	if amount.Tokens != nil {
		cost = append(cost, figure.Compact(*amount.Tokens)+" tokens")
	}
	switch {
	case amount.USD != nil:
		cost = append(cost, fmt.Sprintf("$%.2f", *amount.USD))
	case !p.Simulated():
		cost = append(cost, "cost unknown without prices in the config")
	}
	hours := amount.Hours
	switch {
	case hours == nil:
	case *hours*60 < 1:
		cost = append(cost, "under a minute")
	case *hours < 1:
		cost = append(cost, fmt.Sprintf("%.1f minutes", *hours*60))
	default:
		cost = append(cost, fmt.Sprintf("%.1f hours", *hours))
	}
	text := strings.Join(work, ", ")
	if len(cost) > 0 {
		text += ": " + strings.Join(cost, ", ")
	}
	if p.Simulated() {
		text += " (simulated, at no cost)"
	}
	return text
}

// forecastNotes says what a forecast rests on, how many slots are worth having, and how the lists will be used.
func forecastNotes(p plan.Plan, f forecast.Forecast) (notes []string) {
	if f.MeasuredTrials > 0 {
		notes = append(notes, "without what is stored, and at the size of "+
			figure.Count(f.MeasuredTrials, "earlier trial")+" on this agent and model")
	}
	if len(f.Assumed) > 0 && !p.Simulated() {
		var sizes []string
		for _, role := range f.Assumed {
			sizes = append(sizes, role+" "+figure.Compact(workload.AssumedSpend(role).Total()))
		}
		notes = append(notes, "assumed tokens, with no caching, until a run such as --preset smoke has measured them: "+
			strings.Join(sizes, ", "))
	}
	if f.Slots > 0 {
		notes = append(notes, fmt.Sprintf("it can use about %s, and --jobs is %d",
			figure.Count(f.Slots, "slot"), p.Config.Jobs))
	}
	return append(notes, f.Notes...)
}
