package spend

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/store"
)

// LineFormat is the version of a stored Line.
const LineFormat = 1

// LedgerPrefix begins the key of each line of a run's ledger.
func LedgerPrefix(runID string) string { return "ledgers/" + runID + "/" }

// LineKey is where one revision of a line is stored. The revision is in the key so
// that one listing shows which lines have changed.
func LineKey(runID, name string, revision int) string {
	return fmt.Sprintf("%s%s.%d", LedgerPrefix(runID), name, revision)
}

// Reader reads ledgers from a store.
type Reader struct {
	Store store.Store
	// OnDamage, if set, is called, perhaps concurrently, for each damaged revision that is skipped.
	OnDamage func(error)
}

// Read brings ledger up to date. It reads only the lines that have changed.
func (r Reader) Read(ctx context.Context, runID string, ledger Ledger) error {
	// A writer deletes old revisions, so one that was listed may be gone when it is read.
	const maxListings = 10
	var err error
	for range maxListings {
		if err = r.readChangedLines(ctx, runID, ledger); !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return err
}

func (r Reader) readChangedLines(ctx context.Context, runID string, ledger Ledger) error {
	keys, err := r.Store.List(ctx, LedgerPrefix(runID))
	if err != nil {
		return err
	}
	newer := map[string][]int{}
	for _, key := range keys {
		name, suffix, _ := strings.Cut(path.Base(key), ".")
		if revision, _ := strconv.Atoi(suffix); revision > ledger[name].Revision {
			newer[name] = append(newer[name], revision)
		}
	}
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(readers)
	for name, revisions := range newer {
		group.Go(func() error {
			slices.Sort(revisions)
			for _, revision := range slices.Backward(revisions) {
				line, err := r.readLine(ctx, LineKey(runID, name, revision))
				if errors.Is(err, store.ErrDamaged) {
					if r.OnDamage != nil {
						r.OnDamage(err)
					}
					continue // The revision before it lacks only the last change.
				}
				if err == nil {
					mu.Lock()
					ledger[name] = line
					mu.Unlock()
				}
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// readers is how many objects of a ledger are read at once.
const readers = 16

func (r Reader) readLine(ctx context.Context, key string) (Line, error) {
	line, err := store.GetJSON[Line](ctx, r.Store, key)
	if err != nil {
		return Line{}, err
	}
	return line, store.CheckFormat(key, line.Format, LineFormat)
}
