package session

import (
	"sync"
	"time"
)

// clock measures the time that counts against a task's timeout: while the model is
// being asked or a tool runs. It leaves out the agent's start-up and shut-down, the
// simulated user's replies, and the gateway's waits for the endpoint.
type clock struct {
	now func() time.Time
	// waited is the gateway's total wait. A request in flight counts as a wait until it
	// succeeds, so the total can fall.
	waited func() time.Duration

	mu sync.Mutex
	// requests is how many are in flight, and toolRunning whether a call is open.
	requests    int
	toolRunning bool
	paused      bool
	// spent is the charge up to since, the last change of state.
	spent, waitedBefore time.Duration
	since               time.Time
}

func newClock(now func() time.Time, waited func() time.Duration) *clock {
	return &clock{now: now, waited: waited, since: now()}
}

func (c *clock) running() bool { return !c.paused && (c.requests > 0 || c.toolRunning) }

func (c *clock) charge() time.Duration {
	if !c.running() {
		return c.spent
	}
	return c.spent + max(0, c.now().Sub(c.since)-(c.waited()-c.waitedBefore))
}

func (c *clock) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent = c.charge()
	c.since = c.now()
	c.waitedBefore = c.waited()
	apply()
}

func (c *clock) requestBegan() { c.change(func() { c.requests++ }) }

func (c *clock) requestEnded(toolRunning bool) {
	c.change(func() {
		c.requests--
		c.toolRunning = toolRunning
	})
}

func (c *clock) turnEnded() { c.change(func() { c.toolRunning = false }) }

// pause stops the clock until done is called.
func (c *clock) pause() (done func()) {
	c.change(func() { c.paused = true })
	return func() { c.change(func() { c.paused = false }) }
}

// read returns the time charged to the task, and how long the agent has had
// nothing to wait for and yet done nothing.
func (c *clock) read() (spent, idle time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running() && !c.paused {
		idle = c.now().Sub(c.since)
	}
	return c.charge(), idle
}
