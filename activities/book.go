package activities

import (
	"context"
	"sync"

	"guardsmith/internal/results"
)

// BookInput is an entry for a run's ledger.
type BookInput struct {
	Ref
	// Name is the same for the same spend, also after a reset, so that it counts once.
	Name string `json:"name"`
	results.Entry
}

// Book enters spend in the run's ledger, and returns all that the run has paid.
func (a *Activities) Book(ctx context.Context, in BookInput) (results.Paid, error) {
	defer heartbeating(ctx)()
	if err := a.archive().Book(ctx, in.Run, in.Name, in.Entry); err != nil {
		return results.Paid{}, err
	}
	return a.paid(ctx, in.Run)
}

// sharedLedger spares a worker from reading an entry twice.
type sharedLedger struct {
	mu      sync.Mutex
	entries results.Ledger
}

func (a *Activities) paid(ctx context.Context, runID string) (results.Paid, error) {
	ledger, err := a.ledgers.get(runID, func() (*sharedLedger, error) { return &sharedLedger{entries: results.Ledger{}}, nil })
	if err != nil {
		return results.Paid{}, err
	}
	ledger.mu.Lock()
	defer ledger.mu.Unlock()
	err = a.archive().ReadLedger(ctx, runID, ledger.entries)
	return ledger.entries.Total(), err
}
