package session

import (
	"slices"
	"sync"
	"time"
)

// fileClockLag is how far the time that a file is stamped with can be behind the true one.
const fileClockLag = 10 * time.Millisecond

// timeline holds when each step began, to tell which of them changed a file.
type timeline struct {
	mu     sync.Mutex
	starts []stepStart
}

type stepStart struct {
	step int
	at   time.Time
}

// replied notes the latest step after a reply to a request that came at the given time.
func (t *timeline) replied(step int, requested time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.starts) > 0 && t.starts[len(t.starts)-1].step >= step {
		return
	}
	at := time.Now().Add(-fileClockLag)
	if at.Before(requested) {
		at = requested
	}
	t.starts = append(t.starts, stepStart{step, at})
}

func (t *timeline) stepAt(changed time.Time) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, start := range slices.Backward(t.starts) {
		if changed.After(start.at) {
			return start.step
		}
	}
	return 0
}
