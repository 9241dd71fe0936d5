package results

import (
	"context"
	"path"

	"guardsmith/internal/store"
)

// Entry is one line of a run's ledger. The ledger lives in the store, not in the
// workflow, so a reset or a second start never forgets what was spent.
type Entry struct {
	Job  string `json:"job"`
	Paid Paid   `json:"paid"`
}

// Ledger holds a run's entries by name.
type Ledger map[string]Entry

func ledgerPrefix(runID string) string { return "ledgers/" + runID + "/" }

// Book adds an entry to a run's ledger. Booking a name again changes nothing.
func (a Archive) Book(ctx context.Context, runID, name string, entry Entry) error {
	if entry.Paid == (Paid{}) {
		return nil
	}
	_, _, err := store.CreateJSON(ctx, a.Store, ledgerPrefix(runID)+store.Key(name), entry)
	return err
}

// ReadLedger adds to ledger the run's entries that it does not hold yet.
func (a Archive) ReadLedger(ctx context.Context, runID string, ledger Ledger) error {
	keys, err := a.Store.List(ctx, ledgerPrefix(runID))
	if err != nil {
		return err
	}
	for _, key := range keys {
		name := path.Base(key)
		if _, known := ledger[name]; known {
			continue
		}
		entry, err := store.GetJSON[Entry](ctx, a.Store, key)
		if err != nil {
			return err
		}
		ledger[name] = entry
	}
	return nil
}

// Total sums the ledger.
func (l Ledger) Total() Paid {
	var total Paid
	for _, entry := range l {
		total = total.Plus(entry.Paid)
	}
	return total
}

// ByJob sums the ledger for each job.
func (l Ledger) ByJob() map[string]Paid {
	totals := map[string]Paid{}
	for _, entry := range l {
		totals[entry.Job] = totals[entry.Job].Plus(entry.Paid)
	}
	return totals
}
