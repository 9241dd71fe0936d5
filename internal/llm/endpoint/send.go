package endpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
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
	// Suspect marks a request that a script in the sandbox may have made. The client learns nothing
	// from it, and however it fails, it is Rejected if a plain request succeeds.
	Suspect bool
	// Sending, if set, is called before each attempt.
	Sending func()

	control controlKind
	// needsAnswer makes a reply without an answer count as a failure.
	needsAnswer bool
	// once gives the call up at its first failure.
	once bool
}

type maxWaitKey struct{}

// WithMaxWait overrides the client's MaxWait for the calls under ctx.
func WithMaxWait(ctx context.Context, maxWait time.Duration) context.Context {
	return context.WithValue(ctx, maxWaitKey{}, maxWait)
}

// longestRetryAfter caps the wait that a server can ask for, since limits are often lifted early.
const longestRetryAfter = 5 * time.Minute

// Send returns one whole reply. It waits out passing faults for MaxWait, and then returns a Passing
// fault that wraps ErrOutlasted. An endpoint that refuses every request, as for a wrong key, is a
// Blocked fault. A request that fails while a plain one succeeds is *Rejected.
// Every paid request, and every wait, is reported on the context's usage.Meter,
// which can also refuse a request.
func (c *Client) Send(ctx context.Context, call Call) (anthropic.Response, error) {
	if call.Body == nil {
		call.Request.Stream = true // Only a stream shows whether a slow reply is alive.
		var err error
		call.Body, err = json.Marshal(call.Request)
		if err != nil {
			return anthropic.Response{}, fmt.Errorf("encode the request: %w", err)
		}
	}
	rejected := checkContext(call.Body, c.role)
	if rejected != nil {
		twin, ok := openingTwin(call)
		rejected.Form = ok && checkContext(twin.Body, c.role) != nil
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
	deadline time.Time
	backoff  backoff.ExponentialBackOff
	experiment
	changes changes
	// first is the first request, and sent the latest.
	first, sent encoded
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
	s.changes = s.knownChanges()
	for idleSince := time.Now(); ; {
		call := s.call
		if s.markedBody != nil {
			call.Body = s.markedBody
		}
		s.sent, err = s.encode(call, s.changes)
		if err != nil {
			rejected := badRequest(err.Error())
			rejected.Form = true
			rejected.fix = "set the endpoint's api to one that has this feature, or switch the feature off"
			return anthropic.Response{}, rejected
		}
		if s.first.body == nil {
			s.first = s.sent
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
		reply, failed := s.try(ctx, ticket, s.sent.body, time.Since(idleSince), began)
		began()
		charge(reply.Usage, reply.Estimated)
		if failed == nil {
			s.succeeded(ctx, &reply)
			return reply, nil
		}
		idleSince = time.Now()
		if err := s.afterFailure(ctx, failed); err != nil {
			return anthropic.Response{}, err
		}
	}
}

func (s *sender) succeeded(ctx context.Context, reply *anthropic.Response) {
	adapted := !slices.Equal(s.sent.notes, s.first.notes)
	s.remember(adapted, !reply.Estimated)
	s.markCutOff(reply)
	if s.refusals+s.failures > 0 && !adapted {
		s.noteFlaky()
	}
	if s.call.control == notControl {
		noteAdjustments(ctx, s.call.Role, s.sent.notes...)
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

// try makes one request, calls began when its reply begins, and tells the observer how it ended.
func (s *sender) try(
	ctx context.Context,
	ticket *ticket,
	body []byte,
	waited time.Duration,
	began func(),
) (anthropic.Response, *failure) {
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
			Endpoint: s.name, Role: s.call.Role, Model: s.call.Request.Model, Result: OK,
			Waited: waited, Tokens: reply.Usage, Concurrency: s.queue.slots(),
		}
		if failed != nil {
			seen.Result = failed.result
		}
		s.options.Observe(seen)
	}
	return reply, failed
}

// timeLeft is what remains of MaxWait, which runs from the first failure.
func (s *sender) timeLeft() time.Duration {
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(s.maxWait)
	}
	return time.Until(s.deadline)
}

// pause waits before the request is sent again, but not past the end of MaxWait.
func (s *sender) pause(ctx context.Context, f *failure) error {
	// The random back-off is added to Retry-After, so that refused requests do not all return at once.
	wait := min(min(f.retryAfter, longestRetryAfter)+s.backoff.NextBackOff(), s.timeLeft())
	s.meter.Waiting(s.name+": "+f.cause, time.Now().Add(wait))
	defer s.meter.Waiting("", time.Time{})
	return sleep(ctx, wait)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
