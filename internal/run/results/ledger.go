package results

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/store"
)

// Entry is a receipt, or a line of a run's ledger.
//
// Each attempt at paid work leaves a receipt in the store, so that no reset,
// termination or loss of a workflow forgets what was spent. Receipts are too many
// to read often, so they are filed on sheets, and a line of the ledger sums a sheet.
type Entry struct {
	Format int    `json:"format"`
	Job    string `json:"job"`
	Paid   Paid   `json:"paid"`
	// Receipts is how many receipts a line sums. A line replaces those of its
	// sheet that sum fewer.
	Receipts int `json:"receipts,omitempty"`
}

// Ledger holds the latest line of each of a run's sheets.
type Ledger map[string]Entry

func ledgerPrefix(runID string) string   { return "ledgers/" + runID + "/" }
func receiptsPrefix(runID string) string { return "receipts/" + runID + "/" }

// hashed makes any name fit for a key.
func hashed(name string) string { return store.Key(name)[:32] }

// ReceiptKey is where a receipt is stored. The receipts of a sheet are of one job.
func ReceiptKey(runID, sheet, name string) string {
	return receiptsPrefix(runID) + hashed(sheet) + "/" + hashed(name)
}

func (a Archive) addLine(ctx context.Context, runID, sheet string, line Entry) error {
	if line.Paid == (Paid{}) {
		return nil
	}
	line.Format = Format
	_, _, err := store.CreateJSON(ctx, a.Store, fmt.Sprintf("%s%s.%d", ledgerPrefix(runID), sheet, line.Receipts), line)
	return err
}

// SumSheet enters a sheet's receipts in the run's ledger.
func (a Archive) SumSheet(ctx context.Context, runID, sheet string) error {
	return a.sumSheets(ctx, runID, receiptsPrefix(runID)+hashed(sheet)+"/", nil)
}

// SumSheets enters in the run's ledger every receipt that known does not cover.
func (a Archive) SumSheets(ctx context.Context, runID string, known Ledger) error {
	return a.sumSheets(ctx, runID, receiptsPrefix(runID), known)
}

func (a Archive) sumSheets(ctx context.Context, runID, prefix string, known Ledger) error {
	keys, err := a.Store.List(ctx, prefix)
	if err != nil {
		return err
	}
	sheets := map[string][]string{}
	for _, key := range keys {
		sheet := path.Base(path.Dir(key))
		sheets[sheet] = append(sheets[sheet], key)
	}
	for sheet, keys := range sheets {
		if known[sheet].Receipts >= len(keys) {
			continue
		}
		receipts, err := a.entries(ctx, keys)
		if err != nil {
			return err
		}
		line := Entry{Job: receipts[0].Job, Receipts: len(receipts)}
		for _, receipt := range receipts {
			line.Paid = line.Paid.Plus(receipt.Paid)
		}
		if err := a.addLine(ctx, runID, sheet, line); err != nil {
			return err
		}
	}
	return nil
}

// ReadLedger brings ledger up to date. It reads only the lines that are new to it.
func (a Archive) ReadLedger(ctx context.Context, runID string, ledger Ledger) error {
	keys, err := a.Store.List(ctx, ledgerPrefix(runID))
	if err != nil {
		return err
	}
	var sheets, fresh []string
	for _, key := range keys {
		sheet, suffix, _ := strings.Cut(path.Base(key), ".")
		receipts, _ := strconv.Atoi(suffix)
		if line, known := ledger[sheet]; !known || line.Receipts < receipts {
			sheets, fresh = append(sheets, sheet), append(fresh, key)
		}
	}
	lines, err := a.entries(ctx, fresh)
	if err != nil {
		return err
	}
	for i, line := range lines {
		if line.Receipts >= ledger[sheets[i]].Receipts {
			ledger[sheets[i]] = line
		}
	}
	return nil
}

func (a Archive) entries(ctx context.Context, keys []string) ([]Entry, error) {
	entries := make([]Entry, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, key := range keys {
		group.Go(func() (err error) {
			if entries[i], err = store.GetJSON[Entry](ctx, a.Store, key); err != nil {
				return err
			}
			return checkFormat(key, entries[i].Format)
		})
	}
	return entries, group.Wait()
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
