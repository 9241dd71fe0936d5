package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"guardsmith/internal/endpoint"
	"guardsmith/internal/fault"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

// keep stores paid work, unless the key is taken. While the store is down the work
// waits in the spool, where neither a failed attempt nor a dead worker loses it.
func (a *Activities) keep(ctx context.Context, ref Ref, key string, work any) error {
	data, err := json.Marshal(work)
	if err != nil {
		return err
	}
	if _, err = a.Store.Create(ctx, key, data); err == nil {
		return nil
	}
	spoolErr := a.Spool.Put(context.WithoutCancel(ctx), key, data)
	defer usage.From(ctx).Waiting("", time.Time{})
	deadline := time.Now().Add(ref.MaxWait.Std())
	for delay := 100 * time.Millisecond; fault.ClassOf(err) == fault.Passing && time.Now().Before(deadline); delay = min(2*delay, 5*time.Second) {
		usage.From(ctx).Waiting("the store does not answer", time.Now().Add(delay))
		select {
		case <-ctx.Done():
			return errors.Join(err, spoolErr)
		case <-time.After(delay):
		}
		if _, err = a.Store.Create(ctx, key, data); err == nil {
			return a.Spool.Delete(ctx, key)
		}
	}
	if fault.ClassOf(err) == fault.Passing {
		err = fmt.Errorf("%w: %w", endpoint.ErrOutlasted, err)
	}
	return errors.Join(err, spoolErr)
}

// kept reports whether a key's work is done, moving it from the spool if it is there.
func (a *Activities) kept(ctx context.Context, key string) (bool, error) {
	if err := a.unspool(ctx, key); err != nil {
		return false, err
	}
	return a.Store.Has(ctx, key)
}

func (a *Activities) unspool(ctx context.Context, key string) error {
	data, err := a.Spool.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := a.Store.Create(ctx, key, data); err != nil {
		return err
	}
	return a.Spool.Delete(ctx, key)
}

// FlushSpool moves all spooled work into the store. It is no activity: a worker
// calls it when it starts, and from time to time.
func (a *Activities) FlushSpool(ctx context.Context) error {
	keys, err := a.Spool.List(ctx, "")
	for _, key := range keys {
		err = errors.Join(err, a.unspool(ctx, key))
	}
	return err
}
