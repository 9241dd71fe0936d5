package activities

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

// saveDelay lets the write before an attempt's next request also store its last answer.
const saveDelay = 100 * time.Millisecond

var errBudgetSpent = errors.New("the run's budget is spent")

// attemptSpend is the usage.Account of one attempt. It keeps the attempt's entry in the
// ledger current, and refuses requests once the run's budget is spent.
type attemptSpend struct {
	// Paid is where the work counts what it has finished, a trial under Attempts. The tokens come from the meter.
	spend.Paid

	activities *Activities
	ref        Ref
	meter      *usage.Meter
	line       *spend.OwnLine
	id         string
	// saving holds the delayed saves, which closing ended cuts short.
	saving sync.WaitGroup
	ended  chan struct{}

	mu   sync.Mutex
	open spend.OpenAttempt
	// entered means that the line holds the attempt as open, and closed that it has ended.
	entered, closed bool
	// refusal is why a request was not sent. The work's result is then not to be trusted.
	refusal error
	unlock  func()
}

func newAttemptSpend(a *Activities, ref Ref, job string, meter *usage.Meter) *attemptSpend {
	return &attemptSpend{
		activities: a, ref: ref, meter: meter, line: a.ledgerOf(ref.Run).LineForNewAttempt(),
		id: rand.Text()[:12], ended: make(chan struct{}),
		open: spend.OpenAttempt{Job: job},
	}
}

// Admit implements usage.Account.
func (s *attemptSpend) Admit(ctx context.Context, role string) error {
	spent, inFlight := s.meter.Totals()
	startsTrial := role == config.RoleAgent && attemptsIn(spent.Plus(inFlight)) == 0
	limit := s.ref.SpendLimit
	if limit.Tokens == 0 && limit.USD == 0 && (limit.Trials == 0 || !startsTrial) {
		return nil
	}
	var reached bool
	err := waitForStore(ctx, s.ref, func() (err error) {
		reached, err = s.limitReached(ctx, startsTrial)
		return err
	})
	if err == nil && reached {
		err = fault.New(fault.Blocked, "%w", errBudgetSpent)
	}
	// A request that its sender gave up on was not refused.
	if err != nil && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusal = err
	}
	return err
}

func (s *attemptSpend) limitReached(ctx context.Context, startsTrial bool) (bool, error) {
	p, err := s.activities.plan(ctx, s.ref)
	if err != nil {
		return false, err
	}
	lines, err := s.activities.ledgerOf(s.ref.Run).Read(ctx)
	if s.ref.SpendLimit.USD > 0 {
		lines = p.Priced(lines)
	}
	account := spend.Account{Limit: s.ref.SpendLimit, Prices: p.Prices(), Paid: lines.Total()}
	if err != nil || !account.LimitReached(startsTrial) {
		return false, err
	}
	// An update may have raised the budget since this work was scheduled.
	run, err := s.activities.archive().Run(ctx, s.ref.Run)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.Plan != s.ref.Plan {
		return true, nil
	}
	account.Limit = run.Config.Budget
	return account.LimitReached(startsTrial), err
}

// Sending implements usage.Account. If the line can be neither stored nor spooled, the
// request still leaves: the attempt's end saves the line again, and fails if it cannot.
func (s *attemptSpend) Sending(ctx context.Context) {
	s.enter()
	_ = s.line.Save(ctx)
}

// Answered implements usage.Account. It does not wait for the store, since that time
// would count against the agent's task.
func (s *attemptSpend) Answered(ctx context.Context) {
	s.enter()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.saving.Go(func() {
		select {
		case <-s.ended:
		case <-time.After(saveDelay):
			_ = s.line.Save(ctx)
		}
	})
}

// enter brings the attempt's open entry up to the meter.
func (s *attemptSpend) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	spent, inFlight := s.meter.Totals()
	s.open.Paid, s.open.InFlight = spend.Paid{Tokens: spent, Attempts: attemptsIn(spent.Plus(inFlight))}, inFlight
	s.line.Update(func(line *spend.Line) { line.Open[s.id] = s.open })
	s.entered = true
}

// attemptsIn is 1 if an attempt's spend shows that an agent ran.
func attemptsIn(spent usage.Spend) int { return int(min(1, spent.Agent.Total())) }

// refused returns why a request of this attempt was not sent, if one was not.
func (s *attemptSpend) refused() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// saveDurably stores finished work, unless one of its requests was refused.
func (s *attemptSpend) saveDurably(ctx context.Context, key string, work any) error {
	if err := s.refused(); err != nil {
		return err
	}
	return s.activities.saveDurably(ctx, s.ref, key, work)
}

// close enters the attempt as ended, and returns what it paid.
func (s *attemptSpend) close(ctx context.Context) (spend.Paid, error) {
	if s.unlock != nil {
		defer s.unlock()
	}
	s.mu.Lock()
	s.closed = true
	close(s.ended)
	s.mu.Unlock()
	s.saving.Wait()

	paid := s.Paid
	if s.refused() != nil {
		paid = spend.Paid{}
	}
	paid.Tokens, _ = s.meter.Totals()
	paid.Trials = paid.Attempts
	paid.Attempts = max(paid.Attempts, attemptsIn(paid.Tokens))
	// A judge and an attacker store each of their answers, so nothing of their work is lost.
	kept := paid.Tokens.Only(config.RoleJudge, config.RoleAttacker)
	if errors.Is(s.refused(), errBudgetSpent) &&
		paid.Tokens.Total() > kept.Total() {
		paid.CutOff = 1
	}
	if !s.entered && paid == (spend.Paid{}) {
		return paid, nil
	}
	return paid, s.enterEnded(ctx, paid)
}

// enterEnded adds an attempt that has ended to the job's spend, in place of any open entry.
func (s *attemptSpend) enterEnded(ctx context.Context, paid spend.Paid) error {
	s.line.Update(func(line *spend.Line) {
		delete(line.Open, s.id)
		line.Jobs[s.open.Job] = line.Jobs[s.open.Job].Plus(paid)
	})
	return s.line.Save(ctx)
}
