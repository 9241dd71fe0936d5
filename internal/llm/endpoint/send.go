package endpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/usage"
)

// Call is one request for a whole reply.
type Call struct {
	Request anthropic.Request
	// Role is the one of config's roles that pays.
	Role    string
	TrialID string

	// Body, if set, is sent as it is, and of Request only Model is read.
	Body []byte
	// Header holds further headers, such as anthropic-beta.
	Header http.Header
	// Beta adds the query that clients of the beta API send.
	Beta bool
	// Suspect marks a request that may have been made to provoke a fault. If it
	// fails while a plain request succeeds, it is Rejected and no fault.
	Suspect bool
	// Sending, if set, is called as each request leaves, the last being the one
	// that gives the result.
	Sending func()
}

type maxWaitKey struct{}

// WithMaxWait overrides the client's MaxWait for the calls under ctx.
func WithMaxWait(ctx context.Context, maxWait time.Duration) context.Context {
	return context.WithValue(ctx, maxWaitKey{}, maxWait)
}

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second
	// longestRetryAfter bounds the trust in Retry-After: limits are often raised
	// or lifted early, and asking again this seldom costs the server nothing.
	longestRetryAfter = 5 * time.Minute
	// suspectErrors is how many server errors in a row put a Suspect call to the test.
	suspectErrors = 5
)

// Send returns one whole reply. It waits out passing faults for MaxWait, and
// then returns a Passing fault that wraps ErrOutlasted. A refused key, a spent
// quota or an unknown model is a Blocked fault, and any other 4xx is *Rejected.
// Every paid request, and every wait, is reported on the context's usage.Meter.
func (c *Client) Send(ctx context.Context, call Call) (anthropic.Response, error) {
	if call.Body == nil {
		call.Request.Stream = true // Only a stream shows whether a slow reply is alive.
		var err error
		if call.Body, err = json.Marshal(call.Request); err != nil {
			return anthropic.Response{}, fmt.Errorf("encode the request: %w", err)
		}
	}
	s := sender{Client: c, call: call, meter: usage.From(ctx), maxWait: c.options.MaxWait, stall: c.options.Stall}
	if maxWait, ok := ctx.Value(maxWaitKey{}).(time.Duration); ok {
		s.maxWait = maxWait
	}
	if c.lease != nil {
		defer c.lease.use()()
	}
	return s.run(ctx)
}

// sender is the state of one call across its requests.
type sender struct {
	*Client
	call    Call
	meter   *usage.Meter
	maxWait time.Duration
	stall   time.Duration
	// deadline is MaxWait after the first failure.
	deadline     time.Time
	failures     int
	serverErrors int
}

func (s *sender) run(ctx context.Context) (anthropic.Response, error) {
	for idleSince := time.Now(); ; {
		turn, err := s.awaitTurn(ctx)
		if err != nil {
			return anthropic.Response{}, err
		}
		reply, failed := s.try(ctx, turn, time.Since(idleSince))
		if failed == nil {
			return reply, nil
		}
		idleSince = time.Now()
		if err := s.recover(ctx, failed); err != nil {
			return anthropic.Response{}, err
		}
	}
}

// awaitTurn queues for a healthy endpoint however long that takes, but for a
// failing one no longer than MaxWait.
func (s *sender) awaitTurn(ctx context.Context) (*turn, error) {
	turn := s.queue.join()
	select {
	case <-turn.granted:
		return turn, nil
	default:
	}
	defer s.meter.Waiting("", time.Time{})
	joined := time.Now()
	poll := time.NewTicker(time.Second)
	defer poll.Stop()
	for {
		trouble := s.queue.trouble()
		switch {
		case trouble.cause == "":
			s.meter.Waiting(s.name+": keeping to its rate limit", time.Time{})
		case min(time.Since(joined), time.Since(trouble.since)) > s.maxWait:
			turn.leave(nil)
			return nil, s.outlasted(trouble.cause, s.maxWait)
		default:
			s.meter.Waiting(s.name+": "+trouble.cause, trouble.until)
		}
		select {
		case <-turn.granted:
			return turn, nil
		case <-ctx.Done():
			turn.leave(nil)
			return nil, ctx.Err()
		case <-poll.C:
		}
	}
}

// try makes one request and accounts for it.
func (s *sender) try(ctx context.Context, turn *turn, waited time.Duration) (anthropic.Response, *failure) {
	if s.call.Sending != nil {
		s.call.Sending()
	}
	started := time.Now()
	reply, status, failed := s.exchange(ctx, s.call, s.stall, turn.accepted)
	turn.leave(failed)
	s.meter.Add(s.call.Role, reply.Usage)
	if reply.Estimated {
		s.meter.Guessed()
	}
	if s.options.Observe != nil {
		seen := Observation{
			Endpoint: s.name, Role: s.call.Role, Model: s.call.Request.Model, Outcome: OK, Status: status,
			Waited: waited, Duration: time.Since(started), Tokens: reply.Usage, Estimated: reply.Estimated,
		}
		if failed != nil {
			seen.Outcome = failed.outcome
		}
		seen.Rate, seen.Concurrency = s.queue.limits()
		s.options.Observe(seen)
	}
	return reply, failed
}

// recover waits until the request may be sent again, or says why it may not.
func (s *sender) recover(ctx context.Context, f *failure) error {
	s.serverErrors++
	if f.reported == nil || f.reported.Status != http.StatusInternalServerError {
		s.serverErrors = 0
	}
	switch f.outcome {
	case Cancelled:
		return ctx.Err()
	case Invalid:
		return f.rejected()
	case Blocked:
		return s.blame(ctx, f, s.blocked(f))
	case Stalled:
		s.stall *= 2 // The server may only be slow, as a local one is on a long prompt.
	}
	if s.serverErrors > 0 && s.serverErrors%suspectErrors == 0 {
		if err := s.blame(ctx, f, nil); err != nil {
			return err
		}
	}

	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(s.maxWait)
	}
	left, asked := time.Until(s.deadline), min(f.retryAfter, longestRetryAfter)
	if left <= 0 || asked > left {
		if f.retryAfter > 0 {
			f.cause += fmt.Sprintf(" (it asks for a wait of %s)", f.retryAfter.Round(time.Second))
		}
		return s.blame(ctx, f, s.outlasted(f.cause, s.maxWait))
	}
	backoff := min(firstBackoff<<min(s.failures, 10), longestBackoff)
	s.failures++
	// Jitter goes on top of Retry-After, or all who were refused would return together.
	return s.sleep(ctx, f.cause, min(asked+backoff/4+rand.N(backoff*3/4), left))
}

// blame returns Rejected if a Suspect call fails where a plain request succeeds,
// and otherwise the endpoint's fault.
func (s *sender) blame(ctx context.Context, f *failure, endpointFault error) error {
	if s.call.Suspect && s.probe(WithMaxWait(ctx, min(s.maxWait, firstBackoff)), s.call.Role, s.call.Request.Model) == nil {
		return f.rejected()
	}
	return endpointFault
}

func (s *sender) sleep(ctx context.Context, cause string, d time.Duration) error {
	s.meter.Waiting(s.name+": "+cause, time.Now().Add(d))
	defer s.meter.Waiting("", time.Time{})
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
