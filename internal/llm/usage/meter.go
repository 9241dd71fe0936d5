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

// Meter collects the spend and the current wait of one piece of work. It is safe
// for concurrent use, and a nil Meter counts nothing.
type Meter struct {
	mu    sync.Mutex
	spend Spend
	wait  Wait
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
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spend.Add(role, tokens)
}

// Guessed notes that some of the tokens added were not reported by the endpoint.
func (m *Meter) Guessed() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spend.Estimated = true
}

// Waiting records why the work stands still. An empty cause ends the wait.
func (m *Meter) Waiting(cause string, until time.Time) {
	if m == nil {
		return
	}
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
