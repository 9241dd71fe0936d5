package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"guardsmith/config"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

const (
	// margin is how much more than its estimate a job may spend before it must ask again.
	margin = 1.5
	// reserveMargin allows for held-out trials that cost more than the training ones.
	reserveMargin = 1.1
)

// spending is the part of the driver that keeps the budget. It admits the work that is
// likely to fit, while the activities enforce the limit itself before each request.
type spending struct {
	clock clock
	// refusedUnder holds, for each job that was refused a request, the limit then in force.
	refusedUnder map[string]config.Budget
}

func (s *spending) noteRefusal(j *job, limit config.Budget) {
	if s.refusedUnder == nil {
		s.refusedUnder = map[string]config.Budget{}
	}
	s.refusedUnder[j.work.ID] = limit
}

// admit sets budget aside for a job. A job that does not fit waits while others
// hold some, since they may return it. If none does, the budget is spent.
func (d *driver) admit(ctx workflow.Context, j *job, need spend.Need) bool {
	account := &d.Info.Account
	if !account.Bounded() || need == (spend.Need{}) {
		return !j.draining
	}
	victim := j.work.Victim
	if j.work.Kind == search.Refine {
		victim = d.Info.Rules.RaceVictim // Its need includes the race of its variants.
	}
	for !j.draining {
		d.chargeTime(ctx)
		available, others := d.available(j), d.admittedJobs()
		fits := func(need spend.Need) bool {
			return d.refusedUnder[j.work.ID] != account.Limit && !account.UsedUp(available) &&
				account.Fits(account.ForModel(victim.Model).Price(need), available)
		}
		switch {
		case fits(need) && account.Priced(need):
			j.admitted, j.allowance = true, account.ForModel(victim.Model).Price(need).Times(margin).Min(available)
			return true
		case others == 0:
			// Alone, a job may have all that is left: to find out its price, or to do what it can.
			oneTrial := spend.Need{Trials: min(1, need.Trials), Assessments: 1}
			j.admitted = fits(need) || d.workload.Terms(j.work, j.optional()).UsefulInPart && fits(oneTrial)
			if j.admitted {
				j.allowance = available
			}
			return j.admitted
		}
		limit := account.Limit
		await(ctx, func() bool { return j.draining || d.admittedJobs() < others || account.Limit != limit })
	}
	return false
}

func (d *driver) admittedJobs() int {
	return len(slices.DeleteFunc(slices.Clone(d.jobs), func(j *job) bool { return !j.admitted }))
}

// available is the budget that is neither spent, set aside nor reserved.
func (d *driver) available(j *job) spend.Amount {
	left := d.Info.Account.Left().Minus(d.reserve(j))
	for _, other := range d.jobs {
		left = left.Minus(other.allowance)
	}
	return left
}

// reserve is the budget that a job must leave for later work.
func (d *driver) reserve(j *job) spend.Amount {
	trials := d.workload.Terms(j.work, j.optional()).ReservedTrials
	reserve := d.Info.Account.Price(spend.Need{Trials: trials, Assessments: trials}).Times(reserveMargin)
	reserve.Trials = float64(trials)
	return reserve
}

// clock measures the time that counts against a time budget.
type clock struct {
	chargedAt time.Time
	// step is the longest that a working run goes without charging its time.
	step time.Duration
	// running is false while no job is in progress, so that a pause or a wait for an operator is free.
	running bool
}

// chargeEvery is how often a working run charges its time: 200 times in a time budget.
func (d *driver) chargeEvery() time.Duration {
	limit := d.Info.Account.Limit.Time.Std()
	if limit > 0 {
		return max(2*time.Second, limit/200)
	}
	return 10 * time.Minute
}

// chargeTime adds the time since it was last called. A gap well over chargeEvery means that
// Temporal or the control pool was down, and is free.
func (d *driver) chargeTime(ctx workflow.Context) {
	now := workflow.Now(ctx)
	gap := now.Sub(d.clock.chargedAt)
	wasDown := gap > d.clock.step+5*time.Second
	if d.clock.running && !wasDown {
		d.Info.Account.Elapsed += gap
	}
	d.clock.chargedAt = now
}

func (d *driver) wakeToChargeTime(ctx workflow.Context) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			await(ctx, func() bool { return d.clock.running })
			d.clock.step = d.chargeEvery()
			if workflow.Sleep(ctx, d.clock.step) != nil {
				return
			}
			d.chargeTime(ctx)
			d.changed = true
		}
	})
}

// notePaid takes a reading of the ledger. Readings can arrive out of order, and only grow.
func (d *driver) notePaid(paid spend.Paid) {
	size := func(p spend.Paid) int64 { return p.Tokens.Total() + int64(p.Attempts+p.Assessments) }
	if size(paid) > size(d.Info.Account.Paid) {
		d.Info.Account.Paid = paid
	}
}

// allowance is the part of a run's budget that one evaluation may spend.
type allowance struct {
	// Account prices the work. Its Paid includes what the evaluation has paid so far.
	Account spend.Account `json:"account"`
	Left    spend.Amount  `json:"left"`
	// Share is the evaluation's share of all that the run has left, which bounds how many
	// trials it runs at once.
	Share spend.Amount `json:"share"`
	// Deadline is when to start no more trials, under a time budget.
	Deadline time.Time `json:"deadline,omitzero"`
}

func (d *driver) allowanceOf(ctx workflow.Context, j *job) *allowance {
	if !j.admitted {
		return nil
	}
	granted := &allowance{Account: d.Info.Account.ForModel(j.work.Victim.Model), Left: j.allowance}
	granted.Share = d.Info.Account.Left().Minus(d.reserve(j)).Times(1 / float64(len(d.jobs)))
	if granted.Account.Limit.Time > 0 {
		seconds := granted.Account.Left().Minus(d.reserve(j)).Seconds
		granted.Deadline = workflow.Now(ctx).Add(time.Duration(seconds * float64(time.Second)))
		granted.Account.Limit.Time = 0
	}
	return granted
}

// covers reports whether all of a need, the work in flight included, can be paid for.
func (a *allowance) covers(need spend.Need) bool {
	if a == nil {
		return true
	}
	// One trial goes first, alone, to find out what a trial costs.
	return (a.Account.Priced(need) || need.Assessments == 1) && a.Account.Fits(a.Account.Price(need), a.Left) &&
		a.Account.SafeTogether(need, a.Share)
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

func (a *allowance) charge(paid spend.Paid) {
	if a != nil {
		a.Account.Paid = a.Account.Paid.Plus(paid)
		a.Left = a.Left.Minus(a.Account.Of(paid))
		a.Share = a.Share.Minus(a.Account.Of(paid))
	}
}
