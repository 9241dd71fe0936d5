// Package migrate brings what earlier releases stored up to date. It pays for nothing, and each of
// its steps can be interrupted and run again.
package migrate

import (
	"context"
	"errors"
	"fmt"

	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// doneKey is there once the whole store is up to date. A release that adds a step raises its number.
const doneKey = "migrations/2"

// Store migrates every run of a store, unless that has been done.
func Store(ctx context.Context, s store.Store) error {
	if done, err := s.Has(ctx, doneKey); err != nil || done {
		return err
	}
	ids, err := results.Archive{Store: s}.RunIDs(ctx)
	if err != nil {
		return err
	}
	whole := true
	for _, id := range ids {
		err := Run(ctx, s, id)
		// A damaged run must not keep the store from opening, or from being repaired. It is tried again next time.
		if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
			whole = false
		} else if err != nil {
			return fmt.Errorf("bring run %s up to date: %w", id, err)
		}
	}
	if whole && len(ids) > 0 {
		_ = store.PutJSON(ctx, s, doneKey, struct{}{}) // A store that cannot be written is only slower to open.
	}
	return nil
}

// Run migrates one run, such as one that has just been imported.
func Run(ctx context.Context, s store.Store, id string) error {
	archive := results.Archive{Store: s}
	run, err := archive.Run(ctx, id)
	if err != nil {
		return err
	}
	return decideAnew(ctx, archive, run)
}
