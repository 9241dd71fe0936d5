package activities

import (
	"context"
	"sync"
)

// keyedMutex lets one attempt at a time work on a key, so that a worker which is asked
// for the same trial twice at once pays for it once.
type keyedMutex struct{ held sync.Map }

// lock waits until no other attempt holds the key.
func (m *keyedMutex) lock(ctx context.Context, key string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		other, busy := m.held.LoadOrStore(key, released)
		if !busy {
			return func() { m.held.Delete(key); close(released) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
