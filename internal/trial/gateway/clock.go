package gateway

import (
	"slices"
	"sync"
	"time"
)

// stoppedClock adds up the time in which at least one call waited on the endpoint.
type stoppedClock struct {
	mu sync.Mutex
	// waits are in order of their start, and past is the total of earlier ones.
	waits []*wait
	open  int
	past  time.Duration
}

// wait is the part of a call before its last request.
type wait struct {
	clock       *stoppedClock
	from, until time.Time
	ended       bool
}

func (c *stoppedClock) stop() *wait {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &wait{clock: c, from: time.Now()}
	c.waits = append(c.waits, w)
	c.open++
	return w
}

// sending marks where the wait ends if no further request is needed.
func (w *wait) sending() {
	w.clock.mu.Lock()
	defer w.clock.mu.Unlock()
	w.until = time.Now()
}

// end closes the wait, and returns how long the whole call took.
func (w *wait) end() time.Duration {
	c := w.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	w.ended = true
	if w.until.IsZero() {
		w.until = time.Now()
	}
	c.open--
	if c.open == 0 {
		c.past, c.waits = c.sum(), nil
	} else if w.until.Sub(w.from) < time.Millisecond {
		c.waits = slices.DeleteFunc(c.waits, func(other *wait) bool { return other == w })
	}
	return time.Since(w.from)
}

func (c *stoppedClock) total() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sum()
}

func (c *stoppedClock) sum() time.Duration {
	total, now := c.past, time.Now()
	var covered time.Time
	for _, w := range c.waits {
		from, until := w.from, now
		if w.ended {
			until = w.until
		}
		if from.Before(covered) {
			from = covered
		}
		if until.After(from) {
			total += until.Sub(from)
			covered = until
		}
	}
	return total
}
