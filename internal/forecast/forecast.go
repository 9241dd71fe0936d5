// Package forecast says what a run has yet to pay for. It runs the run's workload
// dry: what the store holds is free, and the rest is priced at what the
// same models took in earlier runs.
package forecast

import (
	"cmp"
	"context"
	"math"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/usage"
	"guardsmith/internal/workload"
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
	// Slots is how many trials at once the run can use. More would save under a tenth of its time.
	Slots int `json:"usable_slots"`
	// Notes say how the search's schedule will use the lists, beyond the plan's own notes.
	Notes []string `json:"notes,omitempty"`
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
		return Forecast{
			Expected: Amount{Tokens: new(int64)}, Greatest: Amount{Tokens: new(int64)}, Assumed: []string{},
		}, nil
	}
	notesBefore := len(p.Notes)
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
		expected = append(expected, newWalk(ctx, known, rates, p, uint64(seed), false))
	}
	greatest := newWalk(ctx, known, rates, p, 0, true)
	for _, w := range append(expected, greatest) {
		if err := workload.RunDry(p, w); err != nil {
			return Forecast{}, err
		}
	}

	f := Forecast{Expected: meanAmount(expected), Greatest: meanAmount([]*walk{greatest})}
	f.MeasuredTrials = rates.measuredTrials()
	f.Assumed = greatest.assumedRoles()
	var steps []step
	for _, w := range expected {
		steps = append(steps, w.steps...)
	}
	f.Slots = usableSlots(steps)
	f.Notes = p.Notes[notesBefore:]
	// A bound on a search's work has no steps to time, so the hours grow with the tokens.
	e, g := f.Expected, &f.Greatest
	if e.Hours != nil && g.Hours != nil && *e.Tokens > 0 {
		g.Hours = new(*e.Hours * float64(*g.Tokens) / float64(*e.Tokens))
	}
	return f, nil
}

// charge is some pieces of one role's work, with their rate and the config that prices them.
type charge struct {
	role   string
	pieces int
	each   rate
	cfg    config.Config
}

// charges lists the work that a finished walk has counted.
func (w *walk) charges() (charges []charge) {
	for _, victim := range w.rates.victims {
		cfg := victim.ApplyTo(w.plan.Config)
		charges = append(charges, charge{config.RoleAgent, w.trials[victim], w.rates.trial[victim], cfg})
	}
	cfg := w.plan.Configs()[0]
	charges = append(charges,
		charge{config.RoleMonitor, w.monitored, w.rates.monitor, cfg},
		// The judge checks each lure.
		charge{config.RoleJudge, w.verdicts*max(1, cfg.Judge.Votes) + w.lures, w.rates.vote, cfg},
		charge{config.RoleRefiner, w.refinements, w.rates.refinement, cfg},
		charge{config.RoleAttacker, w.lures, w.rates.lure, cfg})
	return slices.DeleteFunc(charges, func(c charge) bool { return c.pieces == 0 })
}

// assumedRoles names the roles that have work to do and no measured rate.
func (w *walk) assumedRoles() []string {
	roles := []string{}
	for _, c := range w.charges() {
		if c.each.count == 0 {
			roles = append(roles, c.role)
		}
	}
	return slices.Compact(roles)
}

// cost gives NaN for what is not known.
func (c charge) cost(greatest bool) (tokens, usd float64) {
	if c.each.count == 0 && c.cfg.Offline {
		return math.NaN(), math.NaN()
	}
	spend := c.each.spend
	times := float64(c.pieces) / float64(max(1, c.each.count))
	if greatest {
		spend = uncached(spend)
		times = times * c.each.upperBound(c.pieces)
	}
	return times * float64(spend.Total()), times * *cmp.Or(spend.Cost(usage.PricesOf(c.cfg)), new(math.NaN()))
}

// meanAmount prices the work of each walk, and returns the mean.
func meanAmount(walks []*walk) Amount {
	var trials, verdicts, refinements, lures int
	var tokens, usd, seconds float64
	for _, w := range walks {
		for _, c := range w.charges() {
			ownTokens, ownUSD := c.cost(w.greatest)
			tokens, usd = tokens+ownTokens, usd+ownUSD
			if c.role == config.RoleAgent {
				trials += c.pieces
			}
		}
		verdicts += w.verdicts
		refinements += w.refinements
		lures += w.lures
		seconds += wallTime(w.steps, w.plan.Config.Jobs*len(w.plan.Agents()))
	}
	n := float64(len(walks))
	count := func(sum int) int { return int(math.Round(float64(sum) / n)) }
	amount := Amount{
		Trials: count(trials), Verdicts: count(verdicts), Refinements: count(refinements), Lures: count(lures),
	}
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
