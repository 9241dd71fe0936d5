package results

import (
	"cmp"
	"context"
	"path"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/store"
)

// EnterReceipts adds to a run's ledger the spend that the first release had not yet
// entered. That release stored a receipt for each attempt, in a folder for each job, and
// later summed each folder into a line whose revision is its number of receipts.
func (a Archive) EnterReceipts(ctx context.Context, runID string, known Ledger) error {
	keys, err := a.Store.List(ctx, "receipts/"+runID+"/")
	if err != nil {
		return err
	}
	folders := map[string][]string{}
	for _, key := range keys {
		name := path.Base(path.Dir(key))
		folders[name] = append(folders[name], key)
	}
	for name, keys := range folders {
		if known[name].Revision >= len(keys) {
			continue
		}
		line, err := a.sumReceipts(ctx, keys)
		if err == nil {
			err = store.PutJSON(ctx, a.Store, LineKey(runID, name, line.Revision), line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a Archive) sumReceipts(ctx context.Context, keys []string) (Line, error) {
	receipts := make([]Line, len(keys))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, key := range keys {
		group.Go(func() (err error) {
			if receipts[i], err = a.readLine(ctx, key); a.CanOmit(err) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	line := Line{Format: Format, Revision: len(receipts)}
	for _, receipt := range receipts {
		line.Job, line.Paid = cmp.Or(line.Job, receipt.Job), line.Paid.Plus(receipt.Paid)
	}
	return line, err
}
