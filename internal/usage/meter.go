package usage

import (
	"context"
	"sync"
	"time"
)

// Wait says why work stands still, and until when.
type Wait struct {
	Cause string    `json:"cause"`
	Until time.Time `json:"until,omitzero"`
}

// Account is told of each request that a Meter counts, to limit and to store the spend.
type Account interface {
	// Admit returns an error if no further request may be sent in a role.
	Admit(ctx context.Context, role string) error
	// Sending is called once a request counts as in flight, and before it leaves.
	Sending(ctx context.Context)
	// Answered is called once a request's tokens are counted. It must not block.
	Answered(ctx context.Context)
}

// Meter collects the spend and the current wait of one piece of work. It is safe
// for concurrent use, and a nil Meter counts nothing.
type Meter struct {
	// Account is optional, and must be set before the meter is used.
	Account Account

	// whole is set for the meter of one piece of the work. See Within.
	whole *Meter

	mu       sync.Mutex
	spend    Spend
	inFlight Spend
	wait     Wait
	pieces   map[string]Spend
}

type meterKey struct{}

// With returns a context whose model calls are counted on meter.
func With(ctx context.Context, meter *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

// From returns the context's meter, or nil.
func From(ctx context.Context) *Meter {
	meter, _ := ctx.Value(meterKey{}).(*Meter)
	return meter
}

// Add counts tokens for one of config's roles.
func (m *Meter) Add(role string, tokens Tokens) {
	if m == nil {
		return
	}
	m.whole.Add(role, tokens)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spend.Add(role, tokens)
}

// Begin asks whether a request of about so many input tokens may be sent. If it may, the
// caller sends it and then calls end once, with the tokens used and whether they are estimated.
func (m *Meter) Begin(
	ctx context.Context,
	role string,
	input int64,
) (end func(used Tokens, estimated bool), err error) {
	if m == nil {
		return func(Tokens, bool) {}, nil
	}
	if m.Account != nil {
		if err := m.Account.Admit(ctx, role); err != nil {
			return nil, err
		}
	}
	endWhole, err := m.whole.Begin(ctx, role, input)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	m.inFlight.Add(role, Tokens{Input: input})
	m.mu.Unlock()
	if m.Account != nil {
		m.Account.Sending(ctx)
	}
	return func(used Tokens, estimated bool) {
		endWhole(used, estimated)
		m.mu.Lock()
		m.inFlight.Add(role, Tokens{Input: -input})
		m.spend.Add(role, used)
		m.spend.Estimated = m.spend.Estimated || estimated
		m.mu.Unlock()
		if m.Account != nil {
			m.Account.Answered(ctx)
		}
	}, nil
}

// Totals returns the spend so far, and the estimated input of the requests in flight.
func (m *Meter) Totals() (spend, inFlight Spend) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spend, m.inFlight
}

// Waiting records why the work stands still. An empty cause ends the wait.
func (m *Meter) Waiting(cause string, until time.Time) {
	if m == nil {
		return
	}
	m.whole.Waiting(cause, until)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wait = Wait{Cause: cause, Until: until}
}

// Read returns the spend so far and the current wait.
func (m *Meter) Read() (Spend, Wait) {
	if m == nil {
		return Spend{}, Wait{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spend, m.wait
}
