package store

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// atOnce is how many objects ForEach works on at a time.
const atOnce = 16

// ForEach calls work for 0 to n-1, several at once, until the first error. It is for work that waits on a store.
func ForEach(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return work(ctx, i) })
	}
	cancelled := ctx.Err()
	return cmp.Or(group.Wait(), cancelled)
}
