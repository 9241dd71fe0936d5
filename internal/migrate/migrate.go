// Package migrate brings what earlier releases stored up to date. It pays for nothing, changes no key of
// paid work, and each of its steps can be interrupted and run again.
//
// There have been two releases: 91be72d, called the first here, and f6f3ce1. Package restart
// replaces their open workflows.
package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// doneKey is there once every run has been tried. A release that adds a step raises its number.
const doneKey = "migrations/4"

// done is what doneKey holds.
type done struct {
	// Damaged gives, for each run that could not be read, the first step that failed. A repair may restore it.
	Damaged map[string]int `json:"damaged,omitempty"`
}

// step brings one thing about a run up to date.
type step func(context.Context, results.Archive, results.Run) error

// stepsFor lists the steps in their order.
func stepsFor(ctx context.Context, s store.Store) []step {
	records := recordKeys(sync.OnceValues(func() ([]string, error) { return s.List(ctx, results.RecordKey("")) }))
	return []step{records.mendTrials, enterReceipts, markTraining, decideAnew, cautionOnTree, accountForTasks}
}

func (take step) on(ctx context.Context, s store.Store, id string) error {
	archive := results.Archive{Store: s}
	run, err := archive.Run(ctx, id)
	if err != nil {
		return err
	}
	return take(ctx, archive, run)
}

// Store migrates all that a store holds, unless that has been done.
func Store(ctx context.Context, s store.Store) error {
	last, err := store.GetJSON[done](ctx, s, doneKey)
	if store.IsLost(err) {
		return migrateAll(ctx, s)
	}
	if err != nil {
		return err
	}
	steps := stepsFor(ctx, s)
	for id, failed := range last.Damaged {
		// Other runs may depend on one that has been repaired, as an evaluation does on the search that made its guard.
		if failed < 0 || failed >= len(steps) || !store.IsLost(steps[failed].on(ctx, s, id)) {
			return migrateAll(ctx, s)
		}
	}
	return nil
}

// Import calls add, which adds an archive to the store and returns its run's id, and then migrates
// that run. If it fails or is killed in between, the whole store is migrated when it is next opened.
func Import(ctx context.Context, s store.Store, add func() (string, error)) error {
	last, err := store.GetJSON[done](ctx, s, doneKey)
	othersAreDone := err == nil && len(last.Damaged) == 0
	if err != nil && !store.IsLost(err) {
		return err
	}
	if err := s.Delete(ctx, doneKey); err != nil {
		return err
	}
	imported, err := add()
	if err != nil {
		return err
	}
	ids, err := results.Archive{Store: s}.RunIDs(ctx)
	if err != nil {
		return err
	}
	if othersAreDone {
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return id != imported && !strings.HasPrefix(id, results.PartID(imported, ""))
		})
	}
	return migrateRuns(ctx, s, ids)
}

func migrateAll(ctx context.Context, s store.Store) error {
	ids, err := results.Archive{Store: s}.RunIDs(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	return migrateRuns(ctx, s, ids)
}

// migrateRuns is given every run that may be out of date, and so ends by marking the store as done.
func migrateRuns(ctx context.Context, s store.Store, ids []string) error {
	if err := forgetDoubtfulLures(ctx, s); err != nil {
		return fmt.Errorf("bring the lures up to date: %w", err)
	}
	damaged := map[string]int{}
	// Runs share trials, so each step is taken for all of them before the next, which may read its results.
	for number, step := range stepsFor(ctx, s) {
		for _, id := range ids {
			err := step.on(ctx, s, id)
			_, failedBefore := damaged[id]
			// A damaged run must not keep the store from opening, or from being repaired.
			switch {
			case err != nil && !store.IsLost(err):
				return fmt.Errorf("bring run %s up to date: %w", id, err)
			case err != nil && !failedBefore:
				damaged[id] = number
			}
		}
	}
	_ = store.PutJSON(ctx, s, doneKey, done{damaged}) // A store that cannot be written is only slower to open.
	return nil
}

// forEach works on several items at once. An item that is damaged or gone is for a repair to see to.
func forEach[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	return store.ForEach(ctx, len(items), func(ctx context.Context, i int) error {
		if err := work(ctx, items[i]); !store.IsLost(err) {
			return err
		}
		return nil
	})
}

// setField adds one field to a stored object, and keeps all the others, known or not.
func setField(ctx context.Context, s store.Store, key, name string, value any) error {
	fields, err := store.GetJSON[map[string]json.RawMessage](ctx, s, key)
	if err != nil {
		return err
	}
	fields[name], err = json.Marshal(value)
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, s, key, fields)
}
