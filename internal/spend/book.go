package spend

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"guardsmith/internal/store"
)

const (
	// maxJobsOnLine keeps a line small, since it is written whole before each request.
	maxJobsOnLine = 32
	// saveTimeout is how long a line waits for the store before it is spooled.
	saveTimeout = 10 * time.Second
	readTimeout = time.Minute
)

// Book is one worker's copy of a run's ledger, in which its own lines are always current.
type Book struct {
	worker        string
	shared, spool store.Store
	runID         string
	reads         coalescer

	mu sync.Mutex
	// lines' maps are replaced and never changed, so a shallow copy of it is a snapshot.
	lines Ledger
	// current is the line that new attempts are entered on.
	current *OwnLine
}

// NewBook returns the named worker's book of a run. Lines that the store refuses go to the spool.
func NewBook(runID, worker string, shared, spool store.Store) *Book {
	return &Book{runID: runID, worker: worker, shared: shared, spool: spool, lines: Ledger{}}
}

func (b *Book) snapshot() Ledger {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.lines)
}

// Read returns a ledger that holds all that was stored before the call.
func (b *Book) Read(ctx context.Context) (Ledger, error) {
	err := b.reads.do(func() error {
		// Other callers share this read, so one caller's cancellation must not end it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		stored := b.snapshot()
		err := Reader{Store: b.shared}.Read(ctx, b.runID, stored)
		b.mu.Lock()
		defer b.mu.Unlock()
		for name, line := range stored {
			if line.Revision > b.lines[name].Revision {
				b.lines[name] = line
			}
		}
		return err
	})
	return b.snapshot(), err
}

// OwnLine is a line of the ledger that this worker writes.
type OwnLine struct {
	book  *Book
	name  string
	saves coalescer
	// stored holds the keys of the revisions in the store, oldest first, and spooled that
	// of the one in the spool. Only a save uses them.
	stored  []string
	spooled string
}

// LineForNewAttempt returns the line on which an attempt that begins now is entered.
func (b *Book) LineForNewAttempt() *OwnLine {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil || len(b.lines[b.current.name].Jobs) >= maxJobsOnLine {
		b.current = &OwnLine{book: b, name: rand.Text()}
	}
	return b.current
}

// Update changes the line in memory.
func (o *OwnLine) Update(change func(*Line)) {
	b := o.book
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.lines[o.name]
	line := Line{
		Format: LineFormat, Revision: old.Revision + 1, Worker: b.worker,
		Jobs: map[string]Paid{}, Open: map[string]OpenAttempt{},
	}
	maps.Copy(line.Jobs, old.Jobs)
	maps.Copy(line.Open, old.Open)
	change(&line)
	b.lines[o.name] = line
}

// Save stores the line, or else spools it.
func (o *OwnLine) Save(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	return o.saves.do(func() error {
		line := o.book.snapshot()[o.name]
		key := LineKey(o.book.runID, o.name, line.Revision)
		if len(o.stored) > 0 && key == o.stored[len(o.stored)-1] {
			return nil
		}
		data, err := json.Marshal(line)
		if err != nil {
			return err
		}
		storeCtx, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		superseded := o.spooled
		if err := o.book.shared.Put(storeCtx, key, data); err == nil {
			o.stored, o.spooled = append(o.stored, key), ""
		} else if spoolErr := o.book.spool.Put(ctx, key, data); spoolErr == nil {
			o.spooled = key
		} else {
			return errors.Join(err, spoolErr)
		}
		// An old revision that cannot be deleted does no harm.
		if superseded != "" && superseded != o.spooled {
			_ = o.book.spool.Delete(ctx, superseded)
		}
		// The revision before the latest stays, in case a listing misses the latest or it is damaged.
		if len(o.stored) > 2 {
			_ = o.book.shared.Delete(storeCtx, o.stored[0])
			o.stored = o.stored[1:]
		}
		return nil
	})
}

// coalescer runs one call at a time, and lets callers that wait together share the next.
// Unlike singleflight, it never answers with a call that began before it was asked.
type coalescer struct {
	begun atomic.Int64
	mu    sync.Mutex
	err   error
}

func (c *coalescer) do(call func() error) error {
	begunBefore := c.begun.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.begun.CompareAndSwap(begunBefore, begunBefore+1) {
		c.err = call()
	}
	return c.err
}
