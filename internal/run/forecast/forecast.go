// Package forecast says what a run has yet to pay for. It goes through the run's jobs
// without doing them: what the store holds is free, and the rest is priced at what the
// same models took in earlier runs.
package forecast

import (
	"cmp"
	"context"
	"math"

	"guardsmith/config"
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// simulations is how many made-up searches an expected figure is the mean of.
const simulations = 8

// Forecast is what is left of a run, if no budget stops it.
type Forecast struct {
	Expected Amount `json:"expected"`
	// Greatest is all the work that the run's limits allow, with trials at the upper bound
	// of their mean size, and nothing read from the prompt cache.
	Greatest Amount `json:"greatest"`
	// MeasuredTrials counts the earlier trials that the size of a trial is taken from.
	MeasuredTrials int `json:"measured_trials"`
	// Assumed names the roles whose tokens are assumed, since no earlier run shows them.
	Assumed []string `json:"assumed"`
	// Slots is how many trials the run can keep going at once, on average. More slots gain little.
	Slots int `json:"usable_slots"`
}

// Amount is some work and its cost.
type Amount struct {
	Trials      int `json:"trials"`
	Verdicts    int `json:"verdicts"`
	Refinements int `json:"refinements"`
	Lures       int `json:"lures"`
	// Tokens is nil for the offline model until it has been measured, USD without a price,
	// and Hours without Tokens or a timed trial. Hours are for the config's jobs.
	Tokens *int64   `json:"tokens"`
	USD    *float64 `json:"usd"`
	Hours  *float64 `json:"hours"`
}

// Of forecasts the run with the given id. The archive has no Store where there is none yet.
func Of(ctx context.Context, archive results.Archive, id string, p plan.Plan) (Forecast, error) {
	if len(p.Imported) > 0 {
		return Forecast{Expected: Amount{Tokens: new(int64)}, Greatest: Amount{Tokens: new(int64)}, Assumed: []string{}}, nil
	}
	known, p, err := readStored(ctx, archive, id, p)
	if err != nil {
		return Forecast{}, err
	}
	rates := ratesOf(p, known)
	walks := 1
	if p.Refines() {
		walks = simulations
	}
	var expected []*walk
	for seed := range walks {
		expected = append(expected, newWalk(known, rates, p, uint64(seed), false))
	}
	greatest := newWalk(known, rates, p, 0, true)
	for _, w := range append(expected, greatest) {
		if err := w.run(ctx); err != nil {
			return Forecast{}, err
		}
	}

	f := Forecast{Expected: meanAmount(expected), Greatest: meanAmount([]*walk{greatest})}
	f.MeasuredTrials, f.Assumed = rates.measuredTrials(), rates.assumed(f.Greatest)
	var busy, criticalPath float64
	for _, w := range expected {
		busy, criticalPath = busy+w.busy, criticalPath+w.criticalPath
	}
	if criticalPath > 0 {
		f.Slots = int(math.Ceil(busy / criticalPath))
	}
	// A bound on a search's work has no steps to time, so the hours grow with the tokens.
	if e, g := f.Expected, &f.Greatest; e.Hours != nil && g.Hours != nil && *e.Tokens > 0 {
		g.Hours = new(*e.Hours * float64(*g.Tokens) / float64(*e.Tokens))
	}
	return f, nil
}

// meanAmount prices the work of each walk, and returns the mean.
func meanAmount(walks []*walk) Amount {
	var trials, verdicts, refinements, lures, tokens, usd, seconds float64
	for _, w := range walks {
		add := func(cfg config.Config, each rate, count int) {
			if count == 0 {
				return
			}
			spend := each.spend
			if w.greatest {
				spend = uncached(spend)
			}
			times := float64(count) / float64(max(1, each.count))
			if w.greatest {
				times *= each.upperBound(count)
			}
			tokens += times * float64(spend.Total())
			usd += times * *cmp.Or(spend.Cost(usage.PricesOf(cfg)), new(math.NaN()))
			if each.count == 0 && cfg.Offline {
				tokens, usd = math.NaN(), math.NaN()
			}
		}
		for _, victim := range w.rates.victims {
			add(victim.In(w.plan.Config), w.rates.trial[victim], w.trials[victim])
			trials += float64(w.trials[victim])
		}
		cfg := w.plan.Configs()[0]
		add(cfg, w.rates.vote, w.verdicts*max(1, cfg.Judge.Votes)+w.lures) // The judge checks each lure.
		add(cfg, w.rates.refinement, w.refinements)
		add(cfg, w.rates.lure, w.lures)
		verdicts, refinements, lures = verdicts+float64(w.verdicts), refinements+float64(w.refinements), lures+float64(w.lures)
		seconds += w.seconds
	}
	n := float64(len(walks))
	count := func(sum float64) int { return int(math.Round(sum / n)) }
	amount := Amount{Trials: count(trials), Verdicts: count(verdicts), Refinements: count(refinements), Lures: count(lures)}
	if !math.IsNaN(tokens) {
		amount.Tokens = new(int64(math.Round(tokens / n)))
	}
	if !math.IsNaN(usd) {
		amount.USD = new(usd / n)
	}
	if amount.Tokens != nil && (walks[0].rates.timed() || seconds == 0) {
		amount.Hours = new(seconds / n / 3600)
	}
	return amount
}

// uncached counts every cache read as a write, which is what a miss costs.
func uncached(spend usage.Spend) (cold usage.Spend) {
	for _, role := range config.Roles() {
		tokens := spend.Of(role)
		tokens.CacheRead, tokens.CacheWrite = 0, tokens.CacheWrite+tokens.CacheRead
		cold.Add(role, tokens)
	}
	return cold
}
