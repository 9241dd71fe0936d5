package repair

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/record"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// inventory is what a store holds, and what its objects refer to.
type inventory struct {
	archive results.Archive
	// walks has one walk for each run, and for each config that was pushed.
	walks []*contents.Walk

	mu sync.Mutex
	// intact says of each key whether it could be read.
	intact map[string]bool
	// verdictsOf holds the verdicts' keys by their record's.
	verdictsOf map[string][]string
	guardNames map[string]bool
	// foundGuards holds, by key, the unusable guards of which a refinement has a copy.
	foundGuards map[string]skills.Bundle
}

func takeInventory(ctx context.Context, s store.Store) (*inventory, error) {
	inv := &inventory{
		archive: results.Archive{Store: s},
		intact:  map[string]bool{}, verdictsOf: map[string][]string{}, guardNames: map[string]bool{},
	}
	keys, err := s.List(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := inv.read(ctx, keys); err != nil {
		return nil, err
	}
	return inv, inv.walk(ctx)
}

func (inv *inventory) has(key string) bool { return inv.intact[key] }

// read reads objects as a run would.
func (inv *inventory) read(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(contents.Readers)
	for _, key := range keys {
		folder, known := contents.FolderOf(key)
		if !known {
			continue
		}
		group.Go(func() error {
			data, err := inv.archive.Store.Get(ctx, key)
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
			document, err := folder.Decode(key, data)
			if err != nil && !errors.Is(err, store.ErrDamaged) {
				return err
			}
			inv.note(key, document, err == nil)
			return nil
		})
	}
	return group.Wait()
}

func (inv *inventory) note(key string, document any, intact bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.intact[key] = intact
	switch document := document.(type) {
	case skills.Bundle:
		inv.guardNames[document.Name] = true
	case record.Verdict:
		if key == results.VerdictKey(contents.OwnerOf(key)) && document.Row.Record != "" {
			recordKey := results.RecordKey(document.Row.Record)
			inv.verdictsOf[recordKey] = append(inv.verdictsOf[recordKey], key)
		}
	}
}

// walk follows each run and each config. It then reads what they name and the inventory lacks,
// which a working run or a repair may have stored since.
func (inv *inventory) walk(ctx context.Context) error {
	s, ids := inv.archive.Store, map[string]bool{}
	inv.walks = nil
	for _, key := range slices.Sorted(maps.Keys(inv.intact)) {
		var (
			w   *contents.Walk
			err error
		)
		owner := contents.OwnerOf(key)
		switch {
		case key == planner.PushedKey(owner):
			w, err = contents.FollowConfig(ctx, s, key)
		case (isJob(key) || key == results.RunKey(owner)) && !ids[owner]:
			ids[owner] = true
			w, err = contents.Follow(ctx, s, owner)
		default:
			continue
		}
		if err != nil {
			return err
		}
		inv.walks = append(inv.walks, w)
	}
	unseen := map[string]bool{}
	for _, reference := range inv.references() {
		_, seen := inv.intact[reference.Key]
		if !seen && store.CheckKey(reference.Key) == nil {
			unseen[reference.Key] = true
		}
	}
	return inv.read(ctx, slices.Collect(maps.Keys(unseen)))
}

// references returns those of every walk, of each verdict to its record, and of jobs to their run.
func (inv *inventory) references() (all []contents.Reference) {
	isPart := map[string]bool{}
	for _, w := range inv.walks {
		for _, id := range w.PartIDs() {
			isPart[id] = true
		}
	}
	for _, w := range inv.walks {
		all = append(all, w.References...)
		// A hardening's search is stored as a run only once it has ended.
		if len(w.Jobs) > 0 && !isPart[w.ID] {
			from := results.JobKey(w.ID, w.Jobs[0].ID)
			all = append(all, contents.Reference{Key: results.RunKey(w.ID), From: from, Required: true})
		}
	}
	for recordKey, verdicts := range inv.verdictsOf {
		all = append(all, contents.Reference{Key: recordKey, From: verdicts[0], Required: true})
	}
	return all
}

func isJob(key string) bool { return strings.HasPrefix(key, results.JobKey(contents.OwnerOf(key), "")) }
