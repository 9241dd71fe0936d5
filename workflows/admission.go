package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/budget"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

const (
	// margin is how much more than its estimate a task may spend before it must ask again.
	margin = 1.5
	// reserveMargin allows for held-out trials that cost more than the training ones.
	reserveMargin = 1.1
)

// admit sets budget aside for a task. A task that does not fit waits while others
// hold some, since they may return it. If none does, the budget is spent.
func (s *supervisor) admit(ctx workflow.Context, t *task, need budget.Need) bool {
	account := &s.Brief.Account
	if !account.Bounded() || need == (budget.Need{}) {
		return !t.draining
	}
	for !t.draining {
		s.tick(ctx)
		price, available := account.Price(need), s.available(t)
		holders := s.holders()
		if !account.UsedUp(available) && account.Fits(price, available) && (account.Priced(need) || holders == 0) {
			t.admitted, t.allowance = true, available
			if account.Priced(need) {
				t.allowance = price.Times(margin).Min(available)
			}
			return true
		}
		if holders == 0 {
			return false
		}
		limit := account.Limit
		// The context is never cancelled, so Await cannot fail.
		_ = workflow.Await(ctx, func() bool { return t.draining || s.holders() < holders || account.Limit != limit })
	}
	return false
}

// exhaust ends the run, or only the tree, which leaves the reserve to the held-out
// lists. A tree that can do without the job first measures its incumbent.
func (s *supervisor) exhaust(t *task) activities.Outcome {
	switch {
	case t.forfeit != nil:
		s.WindingDown = true
		s.Tree.WindDown(results.StopBudget)
		return *t.forfeit
	case t.work.Purpose == plan.PurposeMeasure:
		s.halt(results.StopBudget)
	default:
		s.Tree.Stop(results.StopBudget)
	}
	return activities.Outcome{}
}

func (s *supervisor) holders() int {
	return len(slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return !t.admitted }))
}

// available is the budget that is neither spent, set aside nor reserved.
func (s *supervisor) available(t *task) budget.Amount {
	left := s.Brief.Account.Left().Minus(s.reserve(t))
	for _, other := range s.tasks {
		left = left.Minus(other.allowance)
	}
	return left
}

// reserve is what the held-out lists will cost, and a race's closing evaluation. It
// does not hold back the seed's own, without which a search has no result at all.
func (s *supervisor) reserve(t *task) budget.Amount {
	if t.work.Purpose == plan.PurposeMeasure {
		return budget.Amount{}
	}
	if _, measured := s.Tree.Best(); !measured {
		return budget.Amount{}
	}
	trials := s.Brief.Estimate.HeldOut
	if t.forfeit != nil {
		trials += s.Brief.FullTrials
	}
	reserve := s.Brief.Account.Price(budget.Need{Trials: trials, Assessments: trials}).Times(reserveMargin)
	reserve.Trials = float64(trials)
	return reserve
}

// allowance is the part of a run's budget that one evaluation may spend.
type allowance struct {
	// Account prices the work. Its Paid includes what the evaluation has paid so far.
	Account budget.Account `json:"account"`
	Left    budget.Amount  `json:"left"`
	// Deadline is when to start no more trials, under a time budget.
	Deadline time.Time `json:"deadline,omitzero"`
}

func (s *supervisor) allowanceOf(ctx workflow.Context, t *task) *allowance {
	if !t.admitted {
		return nil
	}
	granted := &allowance{Account: s.Brief.Account, Left: t.allowance}
	if granted.Account.Limit.Time > 0 {
		seconds := granted.Account.Left().Minus(s.reserve(t)).Seconds
		granted.Deadline = workflow.Now(ctx).Add(time.Duration(seconds * float64(time.Second)))
		granted.Account.Limit.Time = 0
	}
	return granted
}

// covers reports whether all of a need, the work in flight included, can be paid for.
func (a *allowance) covers(need budget.Need) bool {
	// One trial goes first, alone, to find out what a trial costs.
	return a == nil || (a.Account.Priced(need) || need.Assessments == 1) && a.Account.Fits(a.Account.Price(need), a.Left)
}

// onExpiry calls expire when the time budget runs out, if there is one.
func (a *allowance) onExpiry(ctx workflow.Context, expire func()) {
	if a == nil || a.Deadline.IsZero() {
		return
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, a.Deadline.Sub(workflow.Now(ctx))) == nil {
			expire()
		}
	})
}

func (a *allowance) charge(paid results.Paid) {
	if a != nil {
		a.Account.Paid = a.Account.Paid.Plus(paid)
		a.Left = a.Left.Minus(a.Account.Of(paid))
	}
}
