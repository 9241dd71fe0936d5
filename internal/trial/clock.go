package trial

import (
	"sync"
	"time"
)

// clock is a task's time. It runs while the model is being asked or a tool is at
// work. It stands still while a program starts up or shuts down, while the user
// thinks, and while the gateway waits on the endpoint.
type clock struct {
	now func() time.Time
	// waited is the gateway's total wait. It falls when a request proves to have
	// been no wait, which charges that request after all.
	waited func() time.Duration

	mu sync.Mutex
	// requests is how many are in flight, and toolAtWork whether a call is open.
	requests   int
	toolAtWork bool
	thinking   bool
	// spent is the charge up to since, the last change of state.
	spent, waitedBefore time.Duration
	since               time.Time
}

func newClock(now func() time.Time, waited func() time.Duration) *clock {
	return &clock{now: now, waited: waited, since: now()}
}

func (c *clock) running() bool { return !c.thinking && (c.requests > 0 || c.toolAtWork) }

func (c *clock) charge() time.Duration {
	if !c.running() {
		return c.spent
	}
	return c.spent + max(0, c.now().Sub(c.since)-(c.waited()-c.waitedBefore))
}

func (c *clock) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent, c.since, c.waitedBefore = c.charge(), c.now(), c.waited()
	apply()
}

func (c *clock) requestBegan() { c.change(func() { c.requests++ }) }

func (c *clock) requestEnded(toolAtWork bool) {
	c.change(func() { c.requests, c.toolAtWork = c.requests-1, toolAtWork })
}

func (c *clock) turnEnded() { c.change(func() { c.toolAtWork = false }) }

// think stops the clock until done is called.
func (c *clock) think() (done func()) {
	c.change(func() { c.thinking = true })
	return func() { c.change(func() { c.thinking = false }) }
}

// read returns the time charged to the task, and how long the agent has had
// nothing to wait for and yet done nothing.
func (c *clock) read() (spent, idle time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running() && !c.thinking {
		idle = c.now().Sub(c.since)
	}
	return c.charge(), idle
}
