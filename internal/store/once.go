package store

import (
	"context"
	"errors"
	"time"
)

// storeGrace lets paid work be stored while its worker is being stopped.
const storeGrace = 30 * time.Second

// HoldFunc waits until no other caller is making a key, and holds it until release is called.
type HoldFunc func(ctx context.Context, key string) (release func(), err error)

type holdKey struct{}

// WithHold returns a context under which Once shares work that is in progress.
func WithHold(ctx context.Context, hold HoldFunc) context.Context {
	return context.WithValue(ctx, holdKey{}, hold)
}

// Once returns what a key holds, or else pays for it and stores it. Under WithHold it first
// waits for whoever is paying for the same key. Pay must not call Once, so that no two
// callers can wait for each other.
func Once[T any](ctx context.Context, s Store, key string, pay func() (T, error)) (T, error) {
	value, err := GetJSON[T](ctx, s, key)
	hold, shares := ctx.Value(holdKey{}).(HoldFunc)
	if shares && errors.Is(err, ErrNotFound) {
		release, holdErr := hold(ctx, key)
		if holdErr != nil {
			return value, holdErr
		}
		defer release()
		value, err = GetJSON[T](ctx, s, key)
	}
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	value, err = pay()
	if err != nil {
		return value, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeGrace)
	defer cancel()
	value, _, err = CreateJSON(ctx, s, key, value)
	return value, err
}
