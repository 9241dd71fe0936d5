package repair

import (
	"path"
	"slices"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

// Cost is the most work that must be paid for again.
type Cost struct {
	Trials      int `json:"trials"`
	Verdicts    int `json:"verdicts"`
	Refinements int `json:"refinements"`
	// Tokens and USD are estimates, from the mean size of such work and the prices of its own
	// models. They are nil if no run shows that mean, or a model has no price.
	Tokens *float64 `json:"tokens"`
	USD    *float64 `json:"usd"`
}

// add adds some work to the cost. runs has the latest first, and jobKey is the job that the work was for, or "".
// The work's size is taken from the mean in that job's run, or else in the latest run that did such work.
func (c *Cost) add(work spend.Need, runs []results.Run, jobKey string) {
	if work == (spend.Need{}) {
		return
	}
	c.Trials += work.Trials
	c.Verdicts += work.Assessments
	c.Refinements += work.Refinements
	didSuchWork := func(run results.Run) bool {
		return run.Paid.Attempts >= work.Trials &&
			run.Paid.Assessments >= work.Assessments &&
			run.Paid.Refinements >= work.Refinements
	}
	latest := slices.IndexFunc(runs, didSuchWork)
	if latest < 0 || c.Tokens == nil {
		c.Tokens, c.USD = nil, nil
		return
	}
	account := spend.Account{Paid: runs[latest].Paid, Prices: usage.PricesOf(runs[latest].Config)}
	own := slices.IndexFunc(runs, func(run results.Run) bool { return jobKey != "" && run.ID == contents.OwnerOf(jobKey) })
	if own >= 0 {
		account.Prices = usage.PricesOf(runs[own].ConfigOf(path.Base(jobKey)))
		if didSuchWork(runs[own]) {
			account.Paid = runs[own].Paid
		}
	}
	price := account.Price(work)
	*c.Tokens += price.Tokens
	if c.USD == nil || account.Paid.Tokens.Cost(account.Prices) == nil {
		c.USD = nil
	} else {
		*c.USD += price.USD
	}
}
