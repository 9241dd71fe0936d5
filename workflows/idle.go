package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/spend"
	"guardsmith/internal/workload"
)

// minSlotsToFill is the number of slots from which a search leaves many of them idle.
const minSlotsToFill = 8

// workForIdleSlots returns one of the seed's held-out lists while the search leaves at
// least half of its slots idle. A finished search needs those trials whatever its tree.
// The job is drained when the search needs the slots again, and later does what is missing.
func (d *driver) workForIdleSlots(ctx workflow.Context, outstanding []plan.Work) []plan.Work {
	searcher, ok := d.workload.(workload.Searcher)
	if !ok || !d.searching() || d.Info.Jobs < minSlotsToFill || d.budgetMayEndSearch() {
		return nil
	}
	// The search does not need these lists yet, so their trouble must not stop it. They meet it again at the end.
	if slices.ContainsFunc(d.Troubles, func(t Trouble) bool { return t.Job == d.fillingJob }) {
		d.fillingFailed = true
	}
	trials := 0
	for _, work := range outstanding {
		trials += work.Trials()
	}
	if 2*trials > d.Info.Jobs || d.fillingFailed || len(d.Troubles) > 0 || d.mode(ctx) != modeWorking {
		return nil
	}
	work := searcher.AskAhead()
	if len(work) == 0 {
		return nil
	}
	d.fillingJob = work[0].ID
	return work[:1]
}

// budgetMayEndSearch reports whether spending early could change where the search stops. It
// cannot while the budget holds, with a margin, all the work that the limits still allow. The
// seed's held-out trials count twice, since the search goes on reserving budget for them.
func (d *driver) budgetMayEndSearch() bool {
	account, bound := d.Info.Account, d.Info.Estimate
	trials := max(0, bound.Trials-account.Paid.Trials) + bound.HeldOut/2
	refinements := max(0, bound.Refinements-account.Paid.Refinements)
	rest := spend.Need{Trials: trials, Assessments: trials, Refinements: refinements}
	return !account.Priced(rest) || !account.Fits(account.Price(rest).Times(margin), account.Left())
}
