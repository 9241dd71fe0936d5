package endpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/usage"
)

// Call is one request for a whole reply.
type Call struct {
	Request anthropic.Request
	// Role is the role that the tokens are charged to.
	Role    string
	TrialID string

	// Body, if set, is the Messages request as JSON, and of Request only Model is read.
	Body []byte
	// Header holds further headers for the Messages API, such as anthropic-beta.
	Header http.Header
	// Beta adds the query that clients of the beta API send.
	Beta bool
	// Suspect marks a request that a script in the sandbox may have made. If it fails
	// while a plain request succeeds, it is Rejected, and the endpoint is not at fault.
	Suspect bool
	// Sending, if set, is called before each attempt.
	Sending func()
}

type maxWaitKey struct{}

// WithMaxWait overrides the client's MaxWait for the calls under ctx.
func WithMaxWait(ctx context.Context, maxWait time.Duration) context.Context {
	return context.WithValue(ctx, maxWaitKey{}, maxWait)
}

const (
	// probeMaxWait lets a probe be retried about once.
	probeMaxWait = 250 * time.Millisecond
	// longestRetryAfter caps the wait that a server can ask for, since limits are
	// often lifted early.
	longestRetryAfter = 5 * time.Minute
	// suspectErrors is how many server errors in a row make the client probe the endpoint
	// for a Suspect call.
	suspectErrors = 5
)

// Send returns one whole reply. It waits out passing faults for MaxWait, and
// then returns a Passing fault that wraps ErrOutlasted. A refused key, a spent
// quota or an unknown model is a Blocked fault, and any other 4xx is *Rejected.
// Every paid request, and every wait, is reported on the context's usage.Meter,
// which can also refuse a request.
func (c *Client) Send(ctx context.Context, call Call) (anthropic.Response, error) {
	if call.Body == nil {
		call.Request.Stream = true // Only a stream shows whether a slow reply is alive.
		var err error
		if call.Body, err = json.Marshal(call.Request); err != nil {
			return anthropic.Response{}, fmt.Errorf("encode the request: %w", err)
		}
	}
	if rejected := checkContext(call.Body, c.role); rejected != nil {
		return anthropic.Response{}, rejected
	}
	s := sender{Client: c, call: call, meter: usage.From(ctx), maxWait: c.options.MaxWait, stall: c.options.Stall}
	s.backoff = backoff.ExponentialBackOff{
		InitialInterval: 156 * time.Millisecond, MaxInterval: 19 * time.Second, Multiplier: 2, RandomizationFactor: 0.6,
	}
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
	backoff      backoff.ExponentialBackOff
	serverErrors int
	workarounds  workarounds
	// contextIsTight says that the output limit was lowered to fit this one conversation.
	contextIsTight bool
	// markedBody, if set, is sent in place of the call's body. It has one more cache mark.
	markedBody []byte
}

func (s *sender) run(ctx context.Context) (anthropic.Response, error) {
	began, err := s.prepareForCache(ctx)
	if err != nil {
		return anthropic.Response{}, err
	}
	defer began()
	stored, _ := s.learnt.Load(s.call.Request.Model)
	known, _ := stored.(workarounds)
	s.workarounds = known
	for idleSince := time.Now(); ; {
		request := s.call.Body
		if s.markedBody != nil {
			request = s.markedBody
		}
		body, err := s.encode(request, s.workarounds)
		if err != nil {
			return anthropic.Response{}, badRequest(err.Error())
		}
		ticket, err := s.awaitTicket(ctx)
		if err != nil {
			return anthropic.Response{}, err
		}
		charge, err := s.meter.Begin(ctx, s.call.Role, EstimateTokens(len(s.call.Body)))
		if err != nil {
			ticket.leave(nil)
			return anthropic.Response{}, err
		}
		reply, failed := s.try(ctx, ticket, body, time.Since(idleSince), began)
		began()
		charge(reply.Usage, reply.Estimated)
		if failed == nil {
			s.rememberWorkarounds(known)
			s.markCutOff(&reply)
			return reply, nil
		}
		idleSince = time.Now()
		if s.dropAddedMark(failed) || s.findWorkaround(failed) {
			continue
		}
		if err := s.waitToRetry(ctx, failed); err != nil {
			return anthropic.Response{}, err
		}
	}
}

// awaitTicket waits in the queue: without limit while the endpoint is healthy, and
// for at most MaxWait while it is failing.
func (s *sender) awaitTicket(ctx context.Context) (*ticket, error) {
	ticket := s.queue.join()
	select {
	case <-ticket.granted:
		return ticket, nil
	default:
	}
	defer s.meter.Waiting("", time.Time{})
	joined := time.Now()
	poll := time.NewTicker(time.Second)
	defer poll.Stop()
	for {
		outage := s.queue.outage()
		switch {
		case outage.cause == "":
			s.meter.Waiting(s.name+": keeping to its rate limit", time.Time{})
		case min(time.Since(joined), time.Since(outage.since)) > s.maxWait:
			ticket.leave(nil)
			return nil, s.outlasted(outage.cause, s.maxWait)
		default:
			s.meter.Waiting(s.name+": "+outage.cause, outage.until)
		}
		select {
		case <-ticket.granted:
			return ticket, nil
		case <-ctx.Done():
			ticket.leave(nil)
			return nil, ctx.Err()
		case <-poll.C:
		}
	}
}

// try makes one request, calls began when its reply begins, and reports its outcome.
func (s *sender) try(ctx context.Context, ticket *ticket, body []byte, waited time.Duration, began func()) (anthropic.Response, *failure) {
	if s.call.Sending != nil {
		s.call.Sending()
	}
	reply, failed := s.exchange(ctx, s.call, body, s.stall, func() {
		ticket.accepted()
		began()
	})
	ticket.leave(failed)
	if s.options.Observe != nil {
		seen := Observation{
			Endpoint: s.name, Role: s.call.Role, Model: s.call.Request.Model, Outcome: OK,
			Waited: waited, Tokens: reply.Usage, Concurrency: s.queue.slots(),
		}
		if failed != nil {
			seen.Outcome = failed.outcome
		}
		s.options.Observe(seen)
	}
	return reply, failed
}

// waitToRetry waits until the request can be retried, or returns the error that ends the call.
func (s *sender) waitToRetry(ctx context.Context, f *failure) error {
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
		return s.rejectIfSuspect(ctx, f, s.blocked(f))
	case Stalled:
		s.stall *= 2 // The server may only be slow, as a local one is on a long prompt.
	}
	if s.serverErrors > 0 && s.serverErrors%suspectErrors == 0 {
		if err := s.rejectIfSuspect(ctx, f, nil); err != nil {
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
		return s.rejectIfSuspect(ctx, f, s.outlasted(f.cause, s.maxWait))
	}
	// The random back-off is added to Retry-After, so that refused requests do not all return at once.
	return s.sleep(ctx, f.cause, min(asked+s.backoff.NextBackOff(), left))
}

// rejectIfSuspect returns Rejected if a Suspect call fails where a plain request succeeds,
// and otherwise the endpoint's fault.
func (s *sender) rejectIfSuspect(ctx context.Context, f *failure, endpointFault error) error {
	if s.call.Suspect && s.probe(WithMaxWait(ctx, min(s.maxWait, probeMaxWait)), s.call.Role, s.call.Request.Model) == nil {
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
