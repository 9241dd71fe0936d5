package spend

import (
	"cmp"
	"maps"
	"slices"

	"guardsmith/internal/usage"
)

// Paid is an amount of spend, failed attempts included.
type Paid struct {
	Tokens usage.Spend `json:"tokens"`
	// Attempts counts agent runs that used tokens, finished or not.
	Attempts int `json:"trial_attempts,omitempty"`
	// Trials, Assessments and Refinements count finished work.
	Trials      int `json:"finished_trials,omitempty"`
	Assessments int `json:"assessments,omitempty"`
	Refinements int `json:"refinements,omitempty"`
	// CutOff counts the trials and refinements that the budget's limit ended unfinished.
	CutOff int `json:"cut_off,omitempty"`
	// USD is set only in a grid's sums, whose agent tokens have no single price. See Ledger.Priced.
	USD float64 `json:"usd,omitzero"`
}

// Plus returns the sum of two amounts.
func (p Paid) Plus(o Paid) Paid {
	return Paid{
		p.Tokens.Plus(o.Tokens), p.Attempts + o.Attempts, p.Trials + o.Trials,
		p.Assessments + o.Assessments, p.Refinements + o.Refinements, p.CutOff + o.CutOff, p.USD + o.USD,
	}
}

// Cost returns what was paid in US dollars, or nil if a price is unknown.
func (p Paid) Cost(prices usage.Prices) *float64 {
	cost := p.Tokens.Cost(prices)
	if cost == nil || p.USD == 0 {
		return cost
	}
	return &p.USD
}

// Ledger is all that a run has spent, as lines by their names. Each line has one writer,
// a worker process, which stores a new revision of it before each request. So no
// reset, termination or kill forgets what was spent, and workers see each other's spend.
type Ledger map[string]Line

// Line is what one worker has spent on some of a run's jobs.
type Line struct {
	Format int `json:"format"`
	// Revision grows with each change. Only a line's highest revision counts.
	Revision int    `json:"receipts,omitempty"`
	Worker   string `json:"worker,omitempty"`
	// Jobs holds the spend of the attempts that have ended, by job.
	Jobs map[string]Paid `json:"jobs,omitempty"`
	// Open holds the attempts that are in progress, or were when the worker was killed.
	Open map[string]OpenAttempt `json:"open,omitempty"`

	// Job and Paid are the short form of a line that holds only one job's ended attempts.
	Job  string `json:"job,omitempty"`
	Paid Paid   `json:"paid,omitzero"`
}

// OpenAttempt is an attempt at paid work that has not ended.
type OpenAttempt struct {
	Job  string `json:"job"`
	Paid Paid   `json:"paid,omitzero"`
	// InFlight estimates the input of the requests that have no answer yet.
	InFlight    usage.Spend `json:"in_flight,omitzero"`
	inFlightUSD float64
}

// total counts a request without an answer as paid, since endpoints charge for it.
func (o OpenAttempt) total() Paid {
	o.InFlight.Estimated = o.InFlight.Total() > 0
	return o.Paid.Plus(Paid{Tokens: o.InFlight, USD: o.inFlightUSD})
}

// Priced returns a copy of the ledger whose sums have USD, with each job at its own prices.
func (l Ledger) Priced(prices map[string]usage.Prices) Ledger {
	cost := func(job string, tokens usage.Spend) float64 { return *cmp.Or(tokens.Cost(prices[job]), new(float64)) }
	priced := Ledger{}
	for name, line := range l {
		line.Jobs, line.Open = maps.Clone(line.Jobs), maps.Clone(line.Open)
		for job, paid := range line.Jobs {
			paid.USD = cost(job, paid.Tokens)
			line.Jobs[job] = paid
		}
		for id, open := range line.Open {
			open.Paid.USD, open.inFlightUSD = cost(open.Job, open.Paid.Tokens), cost(open.Job, open.InFlight)
			line.Open[id] = open
		}
		priced[name] = line
	}
	return priced
}

// ByJob is Total for each job.
func (l Ledger) ByJob() map[string]Paid {
	totals := map[string]Paid{}
	for _, line := range l {
		if line.Job != "" {
			totals[line.Job] = totals[line.Job].Plus(line.Paid)
		}
		for job, paid := range line.Jobs {
			totals[job] = totals[job].Plus(paid)
		}
		for _, open := range line.Open {
			totals[open.Job] = totals[open.Job].Plus(open.total())
		}
	}
	return totals
}

// Total is all the spend, with an estimate for each request that has no answer.
func (l Ledger) Total() Paid {
	return l.sum(func(_ Line, open OpenAttempt) Paid { return open.total() })
}

// Answered is the spend without the requests that have no answer.
func (l Ledger) Answered() Paid {
	return l.sum(func(_ Line, open OpenAttempt) Paid { return open.Paid })
}

// Ended is the spend without the attempts that the given workers are still making.
// Mean prices are taken from it, since half a trial would lower them.
func (l Ledger) Ended(alive []string) Paid {
	return l.sum(func(line Line, open OpenAttempt) Paid {
		if slices.Contains(alive, line.Worker) {
			return Paid{}
		}
		return open.total()
	})
}

func (l Ledger) sum(ofOpen func(Line, OpenAttempt) Paid) Paid {
	var total Paid
	for _, line := range l {
		total = total.Plus(line.Paid)
		for _, paid := range line.Jobs {
			total = total.Plus(paid)
		}
		for _, open := range line.Open {
			total = total.Plus(ofOpen(line, open))
		}
	}
	return total
}
