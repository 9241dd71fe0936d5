package endpoint

import (
	"context"
	"slices"
	"sync"
)

// Adjustments collects the ways in which answered requests differed from what their callers
// asked for, so that results can say so. It is safe for concurrent use.
type Adjustments struct {
	mu    sync.Mutex
	notes []string
}

type adjustmentsKey struct{}

// WithAdjustments returns a context whose calls report their adjustments.
func WithAdjustments(ctx context.Context) (context.Context, *Adjustments) {
	adjustments := &Adjustments{}
	return context.WithValue(ctx, adjustmentsKey{}, adjustments), adjustments
}

// List returns each adjustment once, in a fixed order, as in "agent: max_tokens lowered to 8192".
func (a *Adjustments) List() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(slices.Values(a.notes))
}

func noteAdjustments(ctx context.Context, role string, changes ...string) {
	a, ok := ctx.Value(adjustmentsKey{}).(*Adjustments)
	if !ok {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, change := range changes {
		note := role + ": " + change
		if !slices.Contains(a.notes, note) {
			a.notes = append(a.notes, note)
		}
	}
}
