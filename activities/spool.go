package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

// spoolAfter is how long a slow store may leave paid work in memory alone.
const spoolAfter = time.Second

// saveDurably stores paid work unless the key is taken. While the store is down or slow
// the work waits in the spool, where neither a failed attempt nor a dead worker loses it.
func (a *Activities) saveDurably(ctx context.Context, ref Ref, key string, work any) error {
	data, err := json.Marshal(work)
	if err != nil {
		return err
	}
	spool := sync.OnceValue(func() error { return a.Spool.Put(context.WithoutCancel(ctx), key, data) })
	slow := time.AfterFunc(spoolAfter, func() { _ = spool() })
	create := func() error {
		_, err := a.Store.Create(ctx, key, data)
		return err
	}
	if err = create(); slow.Stop() && err == nil {
		return nil
	}
	spoolErr := spool()
	if err != nil {
		if err = waitForStore(ctx, ref, create); err != nil {
			return errors.Join(err, spoolErr)
		}
	}
	return a.Spool.Delete(ctx, key)
}

// waitForStore repeats a use of the store through an outage, for up to max_wait. It is for
// the middle of paid work, which another attempt of the activity would pay for again.
func waitForStore(ctx context.Context, ref Ref, use func() error) error {
	meter, waited := usage.From(ctx), false
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := use()
		if fault.ClassOf(err) != fault.Passing {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	},
		backoff.WithBackOff(&backoff.ExponentialBackOff{
			InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second,
		}),
		// The library takes 0 to mean no limit.
		backoff.WithMaxElapsedTime(max(1, ref.MaxWait.Std())),
		backoff.WithNotify(func(_ error, delay time.Duration) {
			waited = true
			meter.Waiting("the store does not answer", time.Now().Add(delay))
		}))
	if waited {
		meter.Waiting("", time.Time{})
	}
	if err != nil && ctx.Err() == nil && fault.ClassOf(err) == fault.Passing {
		return fmt.Errorf("%w: %w", endpoint.ErrOutlasted, err)
	}
	return err
}

// isStored reports whether a key's work is done, moving it from the spool if it is there.
func (a *Activities) isStored(ctx context.Context, key string) (bool, error) {
	if err := unspool(ctx, a.Spool, a.Store, key); err != nil {
		return false, err
	}
	return a.Store.Has(ctx, key)
}

func unspool(ctx context.Context, spool, shared store.Store, key string) error {
	data, err := spool.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := shared.Create(ctx, key, data); err != nil {
		return err
	}
	return spool.Delete(ctx, key)
}

// FlushSpool moves all spooled work into the store. It is no activity: a worker
// calls it when it starts, and from time to time.
func (a *Activities) FlushSpool(ctx context.Context) error {
	keys, err := a.Spool.List(ctx, "")
	for _, key := range keys {
		err = errors.Join(err, unspool(ctx, a.Spool, a.Store, key))
	}
	return err
}

// Spooling returns the store for Tools that keep paid work of their own, as the
// refiner does. What Create cannot store waits in the spool, and Get finds it there.
func Spooling(shared, spool store.Store) store.Store { return spooling{shared, spool} }

type spooling struct {
	store.Store
	spool store.Store
}

func (s spooling) Create(ctx context.Context, key string, data []byte) (bool, error) {
	created, err := s.Store.Create(ctx, key, data)
	if err != nil {
		err = errors.Join(err, s.spool.Put(context.WithoutCancel(ctx), key, data))
	}
	return created, err
}

func (s spooling) Get(ctx context.Context, key string) ([]byte, error) {
	if err := unspool(ctx, s.spool, s.Store, key); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, key)
}
