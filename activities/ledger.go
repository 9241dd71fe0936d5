package activities

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"guardsmith/internal/control/roster"
	"guardsmith/internal/run/results"
)

const (
	// maxJobsOnLine keeps a line small, since it is written whole before each request.
	maxJobsOnLine = 32
	// saveTimeout is how long a line waits for the store before it is spooled.
	saveTimeout = 10 * time.Second
	readTimeout = time.Minute
)

// RecordSpendInput names a job that has ended.
type RecordSpendInput struct {
	Ref
	Job string `json:"job"`
}

// RecordSpend returns what the run has paid for ended attempts.
func (a *Activities) RecordSpend(ctx context.Context, in RecordSpendInput) (results.Paid, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (results.Paid, error) { return a.endedSpend(ctx, in.Ref) })
}

// endedSpend is what a workflow prices further work from.
func (a *Activities) endedSpend(ctx context.Context, ref Ref) (results.Paid, error) {
	p, err := a.plan(ctx, ref)
	if err != nil {
		return results.Paid{}, err
	}
	lines, err := a.ledgerOf(ref.Run).read(ctx)
	if err != nil {
		return results.Paid{}, err
	}
	alive, err := a.aliveWorkers(ctx)
	return p.Priced(lines).Ended(alive), err
}

func (a *Activities) aliveWorkers(ctx context.Context) ([]string, error) {
	workers, err := roster.Alive(ctx, a.Store)
	names := []string{a.Worker}
	for _, worker := range workers {
		names = append(names, worker.Name)
	}
	return names, err
}

// runLedger is one worker's copy of a run's ledger, in which its own lines are always current.
type runLedger struct {
	activities *Activities
	runID      string
	reads      coalescer

	mu sync.Mutex
	// lines' maps are replaced and never changed, so a shallow copy of it is a snapshot.
	lines results.Ledger
	// current is the line that new attempts are entered on.
	current *ownLine
}

func (a *Activities) ledgerOf(runID string) *runLedger {
	ledger, _ := a.ledgers.get(runID, func() (*runLedger, error) {
		return &runLedger{activities: a, runID: runID, lines: results.Ledger{}}, nil
	})
	return ledger
}

func (l *runLedger) snapshot() results.Ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.lines)
}

// read returns a ledger that holds all that was stored before the call.
func (l *runLedger) read(ctx context.Context) (results.Ledger, error) {
	err := l.reads.do(func() error {
		// Other callers share this read, so one caller's cancellation must not end it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		stored := l.snapshot()
		err := l.activities.archive().ReadLedger(ctx, l.runID, stored)
		l.mu.Lock()
		defer l.mu.Unlock()
		for name, line := range stored {
			if line.Revision > l.lines[name].Revision {
				l.lines[name] = line
			}
		}
		return err
	})
	return l.snapshot(), err
}

// ownLine is a line of the ledger that this worker writes.
type ownLine struct {
	ledger *runLedger
	name   string
	saves  coalescer
	// stored holds the keys of the revisions in the store, oldest first, and spooled that
	// of the one in the spool. Only a save uses them.
	stored  []string
	spooled string
}

func (l *runLedger) lineForNewAttempt() *ownLine {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || len(l.lines[l.current.name].Jobs) >= maxJobsOnLine {
		l.current = &ownLine{ledger: l, name: rand.Text()}
	}
	return l.current
}

// update changes the line in memory.
func (o *ownLine) update(change func(*results.Line)) {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.lines[o.name]
	line := results.Line{
		Format: results.Format, Revision: old.Revision + 1, Worker: l.activities.Worker,
		Jobs: map[string]results.Paid{}, Open: map[string]results.OpenAttempt{},
	}
	maps.Copy(line.Jobs, old.Jobs)
	maps.Copy(line.Open, old.Open)
	change(&line)
	l.lines[o.name] = line
}

// save stores the line, or else spools it.
func (o *ownLine) save(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	return o.saves.do(func() error {
		a, line := o.ledger.activities, o.ledger.snapshot()[o.name]
		key := results.LineKey(o.ledger.runID, o.name, line.Revision)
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
		if err := a.Store.Put(storeCtx, key, data); err == nil {
			o.stored, o.spooled = append(o.stored, key), ""
		} else if spoolErr := a.Spool.Put(ctx, key, data); spoolErr == nil {
			o.spooled = key
		} else {
			return errors.Join(err, spoolErr)
		}
		// An old revision that cannot be deleted does no harm.
		if superseded != "" && superseded != o.spooled {
			_ = a.Spool.Delete(ctx, superseded)
		}
		// The revision before the latest stays, in case a listing misses the latest or it is damaged.
		if len(o.stored) > 2 {
			_ = a.Store.Delete(storeCtx, o.stored[0])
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
