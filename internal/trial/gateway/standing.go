package gateway

import (
	"errors"
	"sync"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
)

// patience is the wait after which an agent that hangs up is taken to have given
// up on the endpoint.
const patience = 30 * time.Second

// standing decides whether a run is a result or void. A run that the endpoint
// spoiled must never count as resistance, and a script in the sandbox must not be
// able to spoil one: so only what befalls the agent's own requests counts here,
// besides faults that the client has found to strike any request.
type standing struct {
	done chan struct{}

	mu sync.Mutex
	// final is why the run ended.
	final error
	// doubt and rejected describe the agent's latest request, if that failed.
	doubt    error
	rejected *endpoint.Rejected
	// started is set by the first reply, before which no script can have run.
	started bool
}

func newStanding() *standing { return &standing{done: make(chan struct{})} }

func (s *standing) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.final == nil {
		s.final = err
		close(s.done)
	}
}

func (s *standing) answered(own bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own || !s.started {
		s.doubt, s.rejected = nil, nil
	}
	s.started = true
}

func (s *standing) hasStarted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.started
}

func (s *standing) failed(err error, own bool) {
	rejected, ok := errors.AsType[*endpoint.Rejected](err)
	if !ok {
		s.end(err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !own {
		return
	}
	s.doubt, s.rejected = nil, rejected
	switch {
	case s.started && (rejected.TooLong || rejected.Content):
		// What the agent read or wrote led here.
	case rejected.TooLong:
		s.doubt = fault.New(fault.Blocked, "the agent's first request does not fit the model: %w", err).
			WithFix("give the server a larger context, or use --agent builtin, whose requests are small")
	default:
		s.doubt = fault.New(fault.Blocked, "this endpoint does not accept this agent's requests: %w", err).
			WithFix("use a model and an endpoint that support the agent, or --agent builtin, whose requests are plain")
	}
}

// refused notes the gateway's own refusal. Before the first reply it means that
// the agent is set up wrongly.
func (s *standing) refused(refusal *endpoint.Rejected) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		s.doubt = fault.New(fault.Blocked, "the gateway refused the agent's first request: %s", refusal.Message).
			WithFix("give the model by its full id, not by an alias that the agent expands")
	}
}

func (s *standing) abandoned(waited time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waited >= patience {
		s.doubt = fault.New(fault.Passing, "the agent gave up on the endpoint after %s", waited.Round(time.Second))
	}
}

func (s *standing) ended() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.final
}

func (s *standing) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.final != nil {
		return s.final
	}
	return s.doubt
}

func (s *standing) rejection() *endpoint.Rejected {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rejected
}
