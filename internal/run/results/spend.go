package results

import (
	"context"

	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

// ReadLedger brings a run's ledger up to date.
func (a Archive) ReadLedger(ctx context.Context, runID string, ledger spend.Ledger) error {
	return spend.Reader{Store: a.Store, OnDamage: a.OnDamage}.Read(ctx, runID, ledger)
}

// Overrun is how far the run's spend has passed its budget.
func (r Run) Overrun() spend.Amount {
	return spend.Account{Limit: r.Config.Budget, Prices: usage.PricesOf(r.Config), Paid: r.Paid}.Overrun()
}
