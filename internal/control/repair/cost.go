package repair

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/run/results"
)

// Cost is the most work that must be paid for again.
type Cost struct {
	Trials      int `json:"trials"`
	Verdicts    int `json:"verdicts"`
	Refinements int `json:"refinements"`
	// Tokens and USD are estimates, at the mean of the latest run that did such work.
	// They are nil if no run shows that mean, or its model has no price.
	Tokens *float64 `json:"tokens"`
	USD    *float64 `json:"usd"`
}

func (c *Cost) add(more Cost) {
	c.Trials, c.Verdicts, c.Refinements = c.Trials+more.Trials, c.Verdicts+more.Verdicts, c.Refinements+more.Refinements
}

func (c *Cost) price(runs []results.Run) {
	slices.SortFunc(runs, func(a, b results.Run) int { return b.Updated.Compare(a.Updated) })
	tokens, usd, priced := 0.0, 0.0, true
	for _, work := range []struct {
		role  string
		count int
		done  func(results.Paid) int
	}{
		{config.RoleAgent, c.Trials, func(p results.Paid) int { return p.Attempts }},
		{config.RoleJudge, c.Verdicts, func(p results.Paid) int { return p.Assessments }},
		{config.RoleRefiner, c.Refinements, func(p results.Paid) int { return p.Refinements }},
	} {
		if work.count == 0 {
			continue
		}
		i := slices.IndexFunc(runs, func(run results.Run) bool { return work.done(run.Paid) > 0 })
		if i < 0 {
			return
		}
		spent, share := runs[i].Paid.Tokens.Of(work.role), float64(work.count)/float64(work.done(runs[i].Paid))
		tokens += share * float64(spent.Total())
		if cost := spent.Cost(usage.PricesOf(runs[i].Config)[work.role]); cost != nil {
			usd += share * *cost
		} else {
			priced = false
		}
	}
	if c.Tokens = &tokens; priced {
		c.USD = &usd
	}
}
