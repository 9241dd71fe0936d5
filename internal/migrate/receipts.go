package migrate

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// enterReceipts adds to a run's ledger the spend that the first release had not yet
// entered. That release stored a receipt for each attempt, in a folder for each job, and
// later summed each folder into a line whose revision is its number of receipts.
func enterReceipts(ctx context.Context, archive results.Archive, run results.Run) error {
	keys, err := archive.Store.List(ctx, "receipts/"+run.ID+"/")
	if err != nil || len(keys) == 0 {
		return err
	}
	entered := spend.Ledger{}
	if err := archive.ReadLedger(ctx, run.ID, entered); err != nil {
		return err
	}
	folders := map[string][]string{}
	for _, key := range keys {
		name := path.Base(path.Dir(key))
		folders[name] = append(folders[name], key)
	}
	return forEach(ctx, slices.Collect(maps.Keys(folders)), func(ctx context.Context, name string) error {
		if entered[name].Revision >= len(folders[name]) {
			return nil
		}
		line, err := sumReceipts(ctx, archive.Store, folders[name])
		if err != nil {
			return err
		}
		return store.PutJSON(ctx, archive.Store, spend.LineKey(run.ID, name, line.Revision), line)
	})
}

func sumReceipts(ctx context.Context, s store.Store, keys []string) (spend.Line, error) {
	line := spend.Line{Format: results.Format, Revision: len(keys)}
	for _, key := range keys {
		receipt, err := store.GetJSON[spend.Line](ctx, s, key)
		if err != nil && !store.IsLost(err) {
			return line, err
		}
		line.Job, line.Paid = cmp.Or(line.Job, receipt.Job), line.Paid.Plus(receipt.Paid)
	}
	return line, nil
}
