package activities

import (
	"context"
	"sync"
)

// turns lets one attempt at a time work on a key, so that a worker which is asked
// for the same trial twice at once pays for it once.
type turns struct{ taken sync.Map }

// take waits for the key's turn. The caller defers the function that it returns.
func (t *turns) take(ctx context.Context, key string) (done func(), err error) {
	over := make(chan struct{})
	for {
		other, busy := t.taken.LoadOrStore(key, over)
		if !busy {
			return func() { t.taken.Delete(key); close(over) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
