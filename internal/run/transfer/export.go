package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// Exported says what an archive holds.
type Exported struct {
	Trials int `json:"trials"`
	// Missing lists the objects that the run needs and the store has lost.
	Missing []string `json:"missing"`
}

// Export writes a run with all that it rests on and all that it paid for, and nothing of any other run.
func Export(ctx context.Context, archive results.Archive, id string, w io.Writer) (Exported, error) {
	m, keys, err := prepare(ctx, archive, id)
	if err != nil {
		return Exported{}, err
	}
	data, err := json.Marshal(m)
	if err != nil {
		return Exported{}, err
	}
	files := newPacker(w, m.Run.Updated)
	if err := files.add(manifestName, data); err != nil {
		return Exported{}, err
	}
	if err := packLedger(ctx, archive, id, files); err != nil {
		return Exported{}, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, spend.LedgerPrefix(id)) })
	if err := packObjects(ctx, archive.Store, keys, files); err != nil {
		return Exported{}, err
	}
	records := slices.DeleteFunc(keys, func(key string) bool { return !isRecord(key) })
	return Exported{Trials: len(records), Missing: append([]string{}, m.Missing...)}, files.close()
}

// prepare returns a run's manifest, and the keys of its other objects.
func prepare(ctx context.Context, archive results.Archive, id string) (manifest, []string, error) {
	walks, err := contents.FollowWithParts(ctx, archive.Store, id)
	if err != nil {
		return manifest{}, nil, err
	}
	whole := walks[0]
	if whole.Plan == nil {
		return manifest{}, nil, results.Required(fmt.Errorf("the plan of %s is %w", id, store.ErrNotFound))
	}
	if whole.Plan.Overlaps == nil {
		// The other store will not have the searches that show what the guard trained on.
		if err := pastruns.FindOverlaps(ctx, archive, whole.Plan); err != nil {
			return manifest{}, nil, err
		}
	}
	belongings, err := contents.Gather(ctx, archive.Store, walks)
	if err != nil {
		return manifest{}, nil, err
	}
	m := manifest{Format: format, Trials: belongings.RecordOf}
	included := map[string]bool{}
	for _, key := range belongings.Keys {
		included[key] = true
	}
	for _, w := range walks {
		if w.Plan == nil {
			continue
		}
		included[results.RunKey(w.ID)], included[store.BlobKey(w.Run.Plan)] = true, true
		portable := (document{*w.Run, *w.Plan}).portable()
		if w == whole {
			m.document = portable
		} else {
			m.Parts = append(m.Parts, portable)
		}
	}
	m.Missing = dangling(walks, func(key string) bool { return included[key] })
	return m, belongings.Keys, nil
}

// dangling lists the objects that some walks require, and that are not there.
func dangling(walks []*contents.Walk, has func(key string) bool) []string {
	keys := map[string]bool{}
	for _, w := range walks {
		for _, reference := range w.References {
			if reference.Required && !reference.IsMet(has) {
				keys[reference.Key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// packLedger reads the ledger by itself, since a working run keeps moving each line to a new key.
func packLedger(ctx context.Context, archive results.Archive, id string, files *packer) error {
	ledger := spend.Ledger{}
	if err := archive.ReadLedger(ctx, id, ledger); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(ledger)) {
		data, err := json.Marshal(ledger[name])
		if err != nil {
			return err
		}
		if err := files.add(spend.LineKey(id, name, ledger[name].Revision), data); err != nil {
			return err
		}
	}
	return nil
}

// packObjects refuses a damaged object, as an import would.
func packObjects(ctx context.Context, s store.Store, keys []string, files *packer) error {
	for batch := range slices.Chunk(keys, contents.Readers) {
		objects := make([][]byte, len(batch))
		var readers errgroup.Group
		for i, key := range batch {
			readers.Go(func() (err error) {
				objects[i], err = s.Get(ctx, key)
				if err != nil {
					return err
				}
				return checkEntry(key, objects[i])
			})
		}
		if err := readers.Wait(); err != nil {
			return err
		}
		for i, key := range batch {
			if err := files.add(key, objects[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isRecord(key string) bool { return key == results.RecordKey(contents.OwnerOf(key)) }
