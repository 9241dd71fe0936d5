package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestClockChargesOnlyTheAgentsWork(t *testing.T) {
	var now time.Time
	var waited time.Duration
	c := newClock(func() time.Time { return now }, func() time.Duration { return waited })
	after := func(seconds, wantSpent, wantIdle time.Duration, what string) {
		now = now.Add(seconds * time.Second)
		spent, idle := c.read()
		assert.Equal(
			t,
			[2]time.Duration{wantSpent * time.Second, wantIdle * time.Second},
			[2]time.Duration{spent, idle},
			what,
		)
	}

	after(30, 0, 30, "start-up")
	c.requestBegan()
	after(2, 2, 0, "the model at work")
	waited += 100 * time.Second
	after(101, 3, 0, "a wait on the endpoint")
	c.requestEnded(true)
	after(4, 7, 0, "a tool at work")
	done := c.pause()
	after(500, 7, 0, "the user thinking")
	done()
	c.requestBegan()
	after(1, 8, 0, "the last reply")
	c.requestEnded(false)
	after(10, 8, 10, "shutting down")
	c.turnEnded()
	after(30, 8, 30, "the next turn's start-up")
}
