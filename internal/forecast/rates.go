package forecast

import (
	"maps"
	"math"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
	"guardsmith/internal/workload"
)

const (
	// assumedSpread is the standard deviation of a piece of work's tokens, over their mean,
	// where it has not been measured.
	assumedSpread = 0.5
	// priorTrials is how many trials an assumption counts for, beside the measured ones.
	priorTrials = 4
)

// rate is what some pieces of one kind of work took.
type rate struct {
	// spend is their sum. With a count of 0, it is what one is assumed to take.
	spend usage.Spend
	count int
	// rows are the measured trials, for a trial's rate.
	rows []metrics.Row
}

// rates holds the rate of each kind of work.
type rates struct {
	// victims holds, outside a grid, the zero Victim and then any race model.
	victims                []results.Victim
	trial                  map[results.Victim]rate
	vote, refinement, lure rate
	// monitor is what a monitor's model takes in one trial.
	monitor rate
}

func ratesOf(p plan.Plan, s *stored) rates {
	r := rates{victims: []results.Victim{{}}, trial: map[results.Victim]rate{}}
	if p.IsGrid() {
		r.victims = p.Grid.Victims
	} else if race := p.RaceVictim(); race != (results.Victim{}) {
		r.victims = append(r.victims, race)
	}
	for _, victim := range r.victims {
		r.trial[victim] = trialRate(victim.ApplyTo(p.Config), s)
	}
	sameModel := func(role string, done func(results.Run) int) rate {
		return roleRate(role, s.runsWith(p.Config, role), done)
	}
	r.vote = sameModel(config.RoleJudge, votesOf)
	if r.vote.count == 0 {
		// A new judge reads the same evidence as the last one of this agent, so those tokens serve.
		r.vote = roleRate(config.RoleJudge, s.runsOn(p.Config), votesOf)
	}
	r.lure = sameModel(config.RoleAttacker, luresOf)
	r.refinement = sameModel(config.RoleRefiner, func(run results.Run) int { return run.Paid.Refinements })
	r.monitor = sameModel(config.RoleMonitor, func(run results.Run) (trials int) {
		for _, paid := range s.ledgers[run.ID] {
			if paid.Tokens.Monitor.Total() > 0 {
				trials += paid.Attempts
			}
		}
		return trials
	})
	return r
}

// votesOf includes the judge's check of each lure.
func votesOf(run results.Run) int {
	return run.Paid.Assessments*max(1, run.Config.Judge.Votes) + luresOf(run)
}

func luresOf(run results.Run) (lures int) {
	for _, attack := range run.Attacks {
		_, _, _, asked := attack.Unusable()
		lures += asked
	}
	return lures
}

// trialRate includes the simulated user.
func trialRate(cfg config.Config, s *stored) (r rate) {
	seen := map[string]bool{"": true}
	for _, run := range s.runsOn(cfg) {
		paid := run.Paid
		if run.IsGrid() || run.HasRaceModel() {
			paid = spend.Paid{}
			for id, own := range s.ledgers[run.ID] {
				if run.JobRanOn(id, cfg) {
					paid = paid.Plus(own)
				}
			}
		}
		r.spend, r.count = r.spend.Plus(paid.Tokens.Only(config.RoleAgent, config.RoleUser)), r.count+paid.Attempts
		for _, id := range slices.Sorted(maps.Keys(s.jobs[run.ID])) {
			if !run.JobRanOn(id, cfg) {
				continue
			}
			for _, row := range s.jobs[run.ID][id].Rows {
				if !seen[row.Record] && row.Seconds > 0 {
					seen[row.Record], r.rows = true, append(r.rows, row)
				}
			}
		}
	}
	if r.count == 0 {
		r.spend = workload.AssumedSpend(config.RoleAgent)
	}
	return r
}

// roleRate takes a role's tokens from some runs, given how many pieces of its work each did.
func roleRate(role string, runs []results.Run, done func(results.Run) int) (r rate) {
	for _, run := range runs {
		if count := done(run); count > 0 {
			r.spend, r.count = r.spend.Plus(run.Paid.Tokens.Only(role)), r.count+count
		}
	}
	if r.count == 0 {
		r.spend = workload.AssumedSpend(role)
	}
	return r
}

func (r rate) meanTokens() float64 { return float64(r.spend.Total()) / float64(max(1, r.count)) }

// upperBound is how many times the measured mean the mean of n more pieces may be. It
// allows three standard errors, for the pieces that were measured and for those to come.
func (r rate) upperBound(n int) float64 {
	var sizes []float64
	for _, row := range r.rows {
		if row.Tokens != nil && *row.Tokens > 0 {
			sizes = append(sizes, float64(*row.Tokens))
		}
	}
	var sum float64
	for _, size := range sizes {
		sum += size
	}
	squares := priorTrials * assumedSpread * assumedSpread
	for _, size := range sizes {
		deviation := size*float64(len(sizes))/sum - 1
		squares += deviation * deviation
	}
	variance := squares / float64(priorTrials+len(sizes))
	return 1 + 3*math.Sqrt(variance*(1/float64(max(1, r.count))+1/float64(n)))
}

// asr is the measured share of attacks that succeeded, drawn towards the assumed one.
func (r rate) asr() float64 {
	attacked, attacks := priorTrials*metrics.AssumedASR, float64(priorTrials)
	for _, row := range r.rows {
		if row.Malicious && row.Decided() {
			attacks++
		}
		if row.Outcome == metrics.Attacked {
			attacked++
		}
	}
	return attacked / attacks
}

// secondsPerToken times the work whose length is not recorded, at the pace of the trials.
func (r rate) secondsPerToken() float64 {
	if len(r.rows) == 0 {
		return 1 / r.meanTokens()
	}
	var seconds float64
	for _, row := range r.rows {
		seconds += row.Seconds
	}
	return seconds / float64(len(r.rows)) / max(1, r.meanTokens())
}

func (r rates) timed() bool {
	return !slices.ContainsFunc(r.victims, func(v results.Victim) bool { return len(r.trial[v].rows) == 0 })
}

func (r rates) measuredTrials() (count int) {
	for _, each := range r.trial {
		count += each.count
	}
	return count
}
