package activities

import (
	"context"

	"guardsmith/internal/roster"
	"guardsmith/internal/spend"
)

// RecordSpendInput names a job that has ended.
type RecordSpendInput struct {
	Ref
	Job string `json:"job"`
}

// RecordSpend returns what the run has paid for ended attempts.
func (a *Activities) RecordSpend(ctx context.Context, in RecordSpendInput) (spend.Paid, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (spend.Paid, error) { return a.endedSpend(ctx, in.Ref) })
}

// endedSpend is what a workflow prices further work from.
func (a *Activities) endedSpend(ctx context.Context, ref Ref) (spend.Paid, error) {
	p, err := a.plan(ctx, ref)
	if err != nil {
		return spend.Paid{}, err
	}
	lines, err := a.ledgerOf(ref.Run).Read(ctx)
	if err != nil {
		return spend.Paid{}, err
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

func (a *Activities) ledgerOf(runID string) *spend.Book {
	book, _ := a.ledgers.get(runID, func() (*spend.Book, error) {
		return spend.NewBook(runID, a.Worker, a.Store, a.Spool), nil
	})
	return book
}
