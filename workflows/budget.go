package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/budget"
	"guardsmith/internal/run/results"
)

const (
	// margin is how much more than its estimate a job may spend before it must ask again.
	margin = 1.5
	// reserveMargin allows for held-out trials that cost more than the training ones.
	reserveMargin = 1.1
)

// admit sets budget aside for a job. A job that does not fit waits while others
// hold some, since they may return it. If none does, the budget is spent.
func (s *supervisor) admit(ctx workflow.Context, j *job, need budget.Need) bool {
	account := &s.Info.Account
	if !account.Bounded() || need == (budget.Need{}) {
		return !j.draining
	}
	for !j.draining {
		s.chargeTime(ctx)
		price, available := account.Price(need), s.available(j)
		admittedJobs := s.admittedJobs()
		if !account.UsedUp(available) && account.Fits(price, available) && (account.Priced(need) || admittedJobs == 0) {
			j.admitted, j.allowance = true, available
			if account.Priced(need) {
				j.allowance = price.Times(margin).Min(available)
			}
			return true
		}
		if admittedJobs == 0 {
			return false
		}
		limit := account.Limit
		await(ctx, func() bool { return j.draining || s.admittedJobs() < admittedJobs || account.Limit != limit })
	}
	return false
}

func (s *supervisor) admittedJobs() int {
	return len(slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return !j.admitted }))
}

// available is the budget that is neither spent, set aside nor reserved.
func (s *supervisor) available(j *job) budget.Amount {
	left := s.Info.Account.Left().Minus(s.reserve(j))
	for _, other := range s.jobs {
		left = left.Minus(other.allowance)
	}
	return left
}

// reserve is the budget that a job must leave for later work.
func (s *supervisor) reserve(j *job) budget.Amount {
	trials := j.source.reservedTrials(j)
	reserve := s.Info.Account.Price(budget.Need{Trials: trials, Assessments: trials}).Times(reserveMargin)
	reserve.Trials = float64(trials)
	return reserve
}

// clock measures the time that counts against a time budget.
type clock struct {
	chargedAt time.Time
	// running is false while no job is in progress, so that a pause or a wait for an operator is free.
	running bool
}

func (s *supervisor) chargeTime(ctx workflow.Context) {
	now := workflow.Now(ctx)
	if s.clock.running {
		s.Info.Account.Elapsed += now.Sub(s.clock.chargedAt)
	}
	s.clock.chargedAt = now
}

// notePaid takes a reading of the ledger. Readings can arrive out of order, and only grow.
func (s *supervisor) notePaid(paid results.Paid) {
	size := func(p results.Paid) int64 { return p.Tokens.Total() + int64(p.Attempts+p.Assessments) }
	if size(paid) > size(s.Info.Account.Paid) {
		s.Info.Account.Paid = paid
	}
}

// allowance is the part of a run's budget that one evaluation may spend.
type allowance struct {
	// Account prices the work. Its Paid includes what the evaluation has paid so far.
	Account budget.Account `json:"account"`
	Left    budget.Amount  `json:"left"`
	// Deadline is when to start no more trials, under a time budget.
	Deadline time.Time `json:"deadline,omitzero"`
}

func (s *supervisor) allowanceOf(ctx workflow.Context, j *job) *allowance {
	if !j.admitted {
		return nil
	}
	granted := &allowance{Account: s.Info.Account, Left: j.allowance}
	if granted.Account.Limit.Time > 0 {
		seconds := granted.Account.Left().Minus(s.reserve(j)).Seconds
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
