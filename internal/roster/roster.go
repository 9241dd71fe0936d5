// Package roster lists in the store which workers are alive. Temporal's own list of
// pollers will not do: a worker whose slots are all busy does not poll.
package roster

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/internal/store"
)

const (
	prefix = "workers/"
	// RenewEvery is how often a worker should sign in.
	RenewEvery = 15 * time.Second
	// staleAfter allows for a missed renewal and for clocks that differ by a minute.
	staleAfter  = 90 * time.Second
	forgetAfter = 24 * time.Hour
)

// Worker is one process and the task queues that it serves.
type Worker struct {
	Name   string    `json:"name"`
	Queues []string  `json:"queues"`
	Seen   time.Time `json:"seen"`
}

func key(name string) string { return prefix + store.Key(name) }

// SignIn says that a worker is alive now.
func SignIn(ctx context.Context, s store.Store, name string, queues []string) error {
	return store.PutJSON(ctx, s, key(name), Worker{Name: name, Queues: queues, Seen: time.Now().UTC()})
}

// SignOut says that a worker takes no more work.
func SignOut(ctx context.Context, s store.Store, name string) error { return s.Delete(ctx, key(name)) }

// Alive returns the workers that signed in lately, and forgets those long dead.
func Alive(ctx context.Context, s store.Store) ([]Worker, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	var alive []Worker
	for _, key := range keys {
		worker, err := store.GetJSON[Worker](ctx, s, key)
		switch {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDamaged): // A living worker soon writes it again.
			err = nil
		case err != nil:
		case time.Since(worker.Seen) < staleAfter:
			alive = append(alive, worker)
		case time.Since(worker.Seen) > forgetAfter:
			err = s.Delete(ctx, key)
		}
		if err != nil {
			return nil, err
		}
	}
	return alive, nil
}

// Unserved returns those of the queues that no living worker serves.
func Unserved(ctx context.Context, s store.Store, queues []string) ([]string, error) {
	alive, err := Alive(ctx, s)
	return slices.DeleteFunc(slices.Clone(queues), func(queue string) bool {
		return slices.ContainsFunc(alive, func(worker Worker) bool { return slices.Contains(worker.Queues, queue) })
	}), err
}
