package workload

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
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

// EstimateOf returns what a run costs if every search takes all its rounds, and every attack
// is resisted to the last try.
func EstimateOf(p plan.Plan) (Estimate, error) {
	if len(p.Imported) > 0 {
		return Estimate{}, nil
	}
	bound := upperBound{plan: p}
	if err := RunDry(p, &bound); err != nil {
		return Estimate{}, err
	}
	if p.Simulated() {
		return bound.work, nil
	}
	return bound.priced(), nil
}

// upperBound is the Simulator that counts the most work that the limits allow.
type upperBound struct {
	plan plan.Plan
	work Estimate
	// shares splits the work by what decides its price.
	shares []share
	// searched means that a search has run, after which all but training is held out.
	searched bool
}

// share is the work on one victim, with or without a monitor's model.
type share struct {
	victim    results.Victim
	monitored bool
	work      Estimate
}

func (e *Estimate) add(more Estimate) {
	e.Trials += more.Trials
	e.Refinements += more.Refinements
	e.Lures += more.Lures
}

func (b *upperBound) count(victim results.Victim, defenseName string, work Estimate) {
	monitored := defense.CallsModel(defenseName)
	i := slices.IndexFunc(b.shares, func(s share) bool { return s.victim == victim && s.monitored == monitored })
	if i < 0 {
		i = len(b.shares)
		b.shares = append(b.shares, share{victim: victim, monitored: monitored})
	}
	b.shares[i].work.add(work)
	b.work.add(work)
}

func (b *upperBound) Measure(jobs []plan.Work) error {
	for _, job := range jobs {
		trials := len(b.plan.Trials(job))
		b.count(job.Victim, job.Defense, Estimate{Trials: trials})
		if b.searched {
			b.work.HeldOut += trials
		}
	}
	return nil
}

func (b *upperBound) Try(stage plan.Stage, lures plan.Work) error {
	attacks := b.plan.AttacksOf(stage)
	var work Estimate
	switch {
	case b.plan.Kind.MakesAttacks():
		work = Estimate{Trials: attacks, Lures: attacks}
	case lures.Round == 1:
		work = Estimate{Trials: len(b.plan.InstancesOf(stage))}
	default: // Each attack is also retried unchanged, as a control.
		work = Estimate{Trials: 2 * attacks, Lures: attacks}
	}
	b.count(results.Victim{}, stage.Defense, work)
	if b.searched && !stage.Training {
		b.work.HeldOut += work.Trials
	}
	return nil
}

func (b *upperBound) RewrittenShare(plan.Stage) float64 { return 1 }

func (b *upperBound) StartSearch(_ plan.Work, predicted plan.Plan) (plan.Plan, error) {
	return predicted, nil
}

func (b *upperBound) Search(workload Workload, p plan.Plan, _ string) (string, error) {
	tree := workload.Progress().Tree.Estimate()
	onTarget := Estimate{Trials: tree.Trials - tree.OnRaceModel, Refinements: tree.Refinements}
	b.count(results.Victim{}, config.DefenseGuard, onTarget)
	b.count(p.RaceVictim(), config.DefenseGuard, Estimate{Trials: tree.OnRaceModel})
	b.searched = true
	return "a better guard", nil
}

// priced adds the tokens and the money to the work.
func (b *upperBound) priced() Estimate {
	estimate := b.work
	estimate.Tokens, estimate.USD = new(int64), new(float64)
	for _, share := range b.shares {
		cfg := share.victim.ApplyTo(b.plan.Config)
		spend := share.assumedSpend(cfg.Judge.Votes)
		*estimate.Tokens += spend.Total()
		usd := spend.Cost(usage.PricesOf(cfg))
		if usd == nil || estimate.USD == nil {
			estimate.USD = nil
		} else {
			*estimate.USD += *usd
		}
	}
	return estimate
}

func (s share) assumedSpend(votes int) (spend usage.Spend) {
	add := func(role string, times int) {
		tokens := assumedTokens[role]
		spend.Add(role, usage.Tokens{Input: tokens.Input * int64(times), Output: tokens.Output * int64(times)})
	}
	add(config.RoleAgent, s.work.Trials)
	add(config.RoleJudge, s.work.Trials*votes+s.work.Lures)
	add(config.RoleAttacker, s.work.Lures)
	add(config.RoleRefiner, s.work.Refinements)
	if s.monitored {
		add(config.RoleMonitor, s.work.Trials)
	}
	return spend
}
