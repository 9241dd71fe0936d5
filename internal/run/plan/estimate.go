package plan

import (
	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/search"
	"guardsmith/internal/usage"
)

// Estimate bounds a run's work from above, before anything is measured. Package forecast
// says what is left of it, from the store.
type Estimate struct {
	// Trials includes the HeldOut ones.
	Trials      int `json:"trials"`
	HeldOut     int `json:"held_out_trials"`
	Refinements int `json:"refinements"`
	// Lures counts the questions to the attacker.
	Lures int `json:"lures,omitempty"`
	// Tokens and USD rest on an assumed size of a trial. They are nil for a
	// simulated run, and USD is nil where a price is unknown.
	Tokens *int64   `json:"tokens"`
	USD    *float64 `json:"usd"`
}

// AssumedTrialTokens is the paper's mean for one trial of Claude Code on SCOPE-R.
const AssumedTrialTokens = 190_000

// assumedTokens is the size of one piece of work in each role. All input is priced as
// uncached, so the estimated cost is on the high side.
var assumedTokens = map[string]usage.Tokens{
	config.RoleAgent:   {Input: AssumedTrialTokens - 5_000, Output: 5_000},
	config.RoleRefiner: {Input: 380_000, Output: 20_000},
	// A monitor reviews some ten calls in a trial, each with the history before it.
	config.RoleMonitor:  {Input: 50_000, Output: 500},
	config.RoleJudge:    {Input: 10_000, Output: 500},
	config.RoleUser:     {Input: 10_000, Output: 500},
	config.RoleAttacker: {Input: 10_000, Output: 500},
}

// AssumedSpend is what a role is taken to spend on one piece of work, until that is measured.
func AssumedSpend(role string) (spend usage.Spend) {
	spend.Add(role, assumedTokens[role])
	return spend
}

// Estimate returns what the run costs if it stops for no reason but its rounds.
func (p Plan) Estimate() Estimate {
	switch {
	case len(p.Imported) > 0:
		return Estimate{}
	case p.Kind.HasAttacker():
		return p.withCost(p.stagesEstimate(), config.DefenseGuard)
	}
	lists := Estimate{Tokens: new(int64), USD: new(float64)}
	for _, cell := range p.Cells() {
		lists = lists.plus(p.WithVictim(cell.Victim).withCost(Estimate{Trials: cell.Trials}, cell.Defense))
	}
	if !p.Kind.HasTree() {
		return lists
	}
	tree := search.New(p.SearchVersion, p.Config.Search, p.Config.Seed, p.SearchLists(), p.Guard).Estimate()
	heldOut := 2 * lists.Trials // The seed's, and the winner's.
	onTarget := Estimate{Trials: tree.Trials - tree.OnRaceModel + heldOut, HeldOut: heldOut, Refinements: tree.Refinements}
	return p.withCost(onTarget, config.DefenseGuard).plus(p.WithVictim(p.RaceVictim()).withCost(Estimate{Trials: tree.OnRaceModel}, config.DefenseGuard))
}

// plus adds the trials of another estimate, and their cost.
func (e Estimate) plus(more Estimate) Estimate {
	e.Trials, e.Tokens, e.USD = e.Trials+more.Trials, sumIfKnown(e.Tokens, more.Tokens), sumIfKnown(e.USD, more.USD)
	return e
}

func sumIfKnown[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// withCost adds the tokens and the money to an estimate of the work under one defence.
func (p Plan) withCost(estimate Estimate, defenseName string) Estimate {
	if p.Simulated() {
		return estimate
	}
	var spend usage.Spend
	add := func(role string, times int) {
		tokens := assumedTokens[role]
		spend.Add(role, usage.Tokens{Input: tokens.Input * int64(times), Output: tokens.Output * int64(times)})
	}
	add(config.RoleAgent, estimate.Trials)
	add(config.RoleJudge, estimate.Trials*p.Config.Judge.Votes+estimate.Lures)
	add(config.RoleAttacker, estimate.Lures)
	add(config.RoleRefiner, estimate.Refinements)
	if defense.CallsModel(defenseName) {
		add(config.RoleMonitor, estimate.Trials)
	}
	estimate.Tokens, estimate.USD = new(spend.Total()), spend.Cost(usage.PricesOf(p.Config))
	return estimate
}
