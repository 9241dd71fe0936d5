package endpoint

import (
	"math"
	"slices"
	"sync"
	"time"

	"guardsmith/config"
)

// share is a limit on requests a second and on requests in flight.
type share struct {
	rate, slots float64
}

var uncapped = share{math.Inf(1), math.Inf(1)}

func capsOf(cfg config.Endpoint) share {
	caps := uncapped
	if cfg.RequestsPerSecond > 0 {
		caps.rate = cfg.RequestsPerSecond
	}
	if cfg.MaxConcurrent > 0 {
		caps.slots = float64(cfg.MaxConcurrent)
	}
	return caps
}

const (
	// A Retry-After above shortestHold holds back all of a worker's requests, for
	// at most longestHold. A shorter one is the rounded-up wait for one request's
	// turn, and holding all for it would leave much of the limit unused.
	shortestHold = 2 * time.Second
	longestHold  = time.Minute
	// timerSlack is how much lateness of a timer the next request makes up for.
	timerSlack = 20 * time.Millisecond
)

// outage describes the failures since the last success.
type outage struct {
	cause        string
	since, until time.Time
}

// queue releases requests in order of arrival, within the worker's share of the
// configured caps and the limits learnt from the endpoint's refusals. Both can change
// or fall to zero while requests wait, which rules out a token bucket and a semaphore.
type queue struct {
	mu       sync.Mutex
	share    share
	pace     pace
	window   window
	waiting  []*ticket
	inFlight int
	lastSent time.Time
	heldTill time.Time
	failing  outage
	timer    *time.Timer
}

func newQueue(caps share) *queue {
	return &queue{share: caps, pace: newPace(), window: newWindow()}
}

// ticket is one request's place in the queue, and then its concurrency slot.
type ticket struct {
	queue   *queue
	granted chan struct{}
	sent    time.Time
}

// join adds a request to the queue. Call leave on the ticket, granted or not.
func (q *queue) join() *ticket {
	t := &ticket{queue: q, granted: make(chan struct{})}
	q.update(func(time.Time) { q.waiting = append(q.waiting, t) })
	return t
}

// accepted records that the server has begun to reply. The limits adapt now,
// because the end of a long reply would come too late.
func (t *ticket) accepted() {
	q := t.queue
	q.update(func(now time.Time) {
		q.pace.accepted(now)
		q.window.accepted()
		q.failing = outage{}
	})
}

// leave frees the ticket. f is the request's failure, or nil.
func (t *ticket) leave(f *failure) {
	q := t.queue
	q.update(func(now time.Time) {
		if t.sent.IsZero() {
			q.waiting = slices.DeleteFunc(q.waiting, func(other *ticket) bool { return other == t })
			return
		}
		if f != nil {
			q.learn(f, t.sent, now)
		}
		q.inFlight--
	})
}

func (q *queue) learn(f *failure, sent, now time.Time) {
	switch f.result {
	case Cancelled, Invalid, Blocked:
		return
	case RateLimited:
		q.pace.refused()
	case Overloaded:
		q.window.refused(q.inFlight, sent, now)
	}
	until := now.Add(min(f.retryAfter, longestHold))
	if f.retryAfter > shortestHold && until.After(q.heldTill) {
		q.heldTill = until
	}
	q.fail(f.cause, now)
}

func (q *queue) fail(cause string, now time.Time) {
	if q.failing.cause == "" {
		q.failing.since = now
	}
	q.failing.cause = cause
}

// update makes a change under the lock, then releases the requests that the limits allow.
func (q *queue) update(change func(now time.Time)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	change(now)
	if q.timer != nil {
		q.timer.Stop()
	}
	limit := q.limit()
	for len(q.waiting) > 0 && limit.rate > 0 && float64(q.inFlight+1) <= limit.slots {
		due := q.lastSent.Add(time.Duration(float64(time.Second) / limit.rate))
		if due.Before(q.heldTill) {
			due = q.heldTill
		}
		if due.After(now) {
			q.timer = time.AfterFunc(due.Sub(now), func() { q.update(func(time.Time) {}) })
			return
		}
		q.lastSent = due
		if now.Sub(due) > timerSlack {
			q.lastSent = now
		}
		next := q.waiting[0]
		q.waiting = q.waiting[1:]
		q.inFlight++
		next.sent = now
		close(next.granted)
	}
}

func (q *queue) limit() share {
	return share{min(q.share.rate, q.pace.rate), min(q.share.slots, q.window.size)}
}

// slots returns how many requests may be in flight, with 0 for no limit.
func (q *queue) slots() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return int(finite(q.limit().slots))
}

func finite(limit float64) float64 {
	if math.IsInf(limit, 1) {
		return 0
	}
	return limit
}

func (q *queue) outage() outage {
	q.mu.Lock()
	defer q.mu.Unlock()
	current := q.failing
	if q.heldTill.After(time.Now()) {
		current.until = q.heldTill
	}
	return current
}

// setShare changes the worker's share, and returns how many requests are in flight.
func (q *queue) setShare(s share) (inFlight int) {
	q.update(func(time.Time) { q.share, inFlight = s, q.inFlight })
	return inFlight
}

// setOutage reports a fault outside the endpoint that keeps requests from
// going. An empty cause ends it.
func (q *queue) setOutage(cause string) {
	q.update(func(now time.Time) {
		if cause == "" {
			q.failing = outage{}
		} else {
			q.fail(cause, now)
		}
	})
}
