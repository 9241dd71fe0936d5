package migrate

import (
	"context"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/store"
)

// forgetDoubtfulLures deletes what f6f3ce1 stored for want of a readable answer. It worded an outage
// just as it worded a refusal, so each is asked for once more. No note that is stored now has these words.
func forgetDoubtfulLures(ctx context.Context, s store.Store) error {
	const wording = "the model gave no readable answer"
	keys, err := s.List(ctx, "lures/")
	if err != nil {
		return err
	}
	return forEach(ctx, keys, func(ctx context.Context, key string) error {
		lure, err := store.GetJSON[record.Lure](ctx, s, key)
		unwritten := lure.Status == record.LureDeclined && strings.HasPrefix(lure.Note, wording)
		unreviewed := lure.Status == record.LureRefused &&
			strings.HasPrefix(lure.Note, "the judge could not review it: "+wording)
		if err != nil || !unwritten && !unreviewed {
			return err
		}
		return s.Delete(ctx, key)
	})
}
