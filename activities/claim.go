package activities

import (
	"context"
	"time"

	"guardsmith/internal/store"
)

// hold waits until no other attempt, of any run or process, is making the work with this key.
// Only an attempt that is running claims work, so a holder never needs the slot of a waiter.
func (s *attemptSpend) hold(ctx context.Context, key string) (release func(), err error) {
	a, waited := s.activities, false
	a.claims.CompareAndSwap(nil, store.NewClaims(a.Store))
	release, err = a.claims.Load().Hold(ctx, key, func() {
		waited = true
		s.meter.Waiting("another worker is finishing the same work", time.Time{})
	})
	if waited {
		s.meter.Waiting("", time.Time{})
	}
	return release, err
}

// lock holds a key until this attempt ends.
func (s *attemptSpend) lock(ctx context.Context, key string) (err error) {
	s.unlock, err = s.hold(ctx, key)
	return err
}
