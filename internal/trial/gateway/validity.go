package gateway

import (
	"errors"
	"sync"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
)

// giveUpAfter is the wait after which an agent that hangs up is taken to have given
// up on the endpoint.
const giveUpAfter = 30 * time.Second

// runValidity decides whether a run's result counts. A run that the endpoint spoiled
// must never count as resistance, and a script in the sandbox must not be able to
// spoil one. So it looks only at the agent's own requests, and at faults that the
// client has found to affect every request.
type runValidity struct {
	role string
	done chan struct{}

	mu sync.Mutex
	// final is why the run ended.
	final error
	// pending is the fault that voids the run unless a later request of the agent is
	// answered, and rejected is the endpoint's rejection of its latest request.
	pending  error
	rejected *endpoint.Rejected
	// started is set by the first reply, before which no script can have run.
	started bool
}

func newRunValidity(role string) *runValidity {
	return &runValidity{role: role, done: make(chan struct{})}
}

func (v *runValidity) end(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.final == nil {
		v.final = err
		close(v.done)
	}
}

func (v *runValidity) answered(own bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if own || !v.started {
		v.pending, v.rejected = nil, nil
	}
	v.started = true
}

func (v *runValidity) hasStarted() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.started
}

func (v *runValidity) failed(err error, own bool) {
	rejected, ok := errors.AsType[*endpoint.Rejected](err)
	if !ok {
		v.end(err)
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !own {
		return
	}
	v.pending, v.rejected = nil, rejected
	// Any other rejection is this conversation's own, so it leaves a result and other trials can go on.
	if rejected.Form {
		v.pending = rejected.Blocked(v.role)
	}
}

// refused notes the gateway's own refusal. Before the first reply it means that
// the agent is set up wrongly.
func (v *runValidity) refused(refusal *endpoint.Rejected) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.started {
		v.pending = fault.New(fault.Blocked, "the gateway refused the agent's first request: %s", refusal.Message).
			WithFix("give the model by its full id, not by an alias that the agent expands")
	}
}

func (v *runValidity) abandoned(waited time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if waited >= giveUpAfter {
		v.pending = fault.New(fault.Passing, "the agent gave up on the endpoint after %s", waited.Round(time.Second))
	}
}

func (v *runValidity) ended() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.final
}

func (v *runValidity) err() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.final != nil {
		return v.final
	}
	return v.pending
}

func (v *runValidity) rejection() *endpoint.Rejected {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.rejected
}
