package gateway

import (
	"context"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

// budget meters tokens against a cap. Requests in flight reserve the most that
// they could use, so sending many at once passes the cap by no more than one would.
type budget struct {
	limit int64

	mu        sync.Mutex
	counted   counted
	abandoned int64
	reserved  int64
	// released is closed and replaced whenever a reservation ends.
	released chan struct{}
}

type counted struct {
	tokens    usage.Tokens
	estimated bool
}

func newBudget(limit int64) *budget { return &budget{limit: limit, released: make(chan struct{})} }

// reserve waits until it is known whether the cap leaves room for a request.
func (b *budget) reserve(ctx context.Context, input, maxOutput int64) (reserved int64, err error) {
	if b.limit <= 0 {
		return 0, nil
	}
	// Dense text has twice the tokens that its size suggests.
	reserved = 2*input + b.mostOutput(maxOutput)
	for {
		b.mu.Lock()
		left := b.limit - b.counted.tokens.Total() - b.abandoned
		released := b.released
		fits := b.reserved < left
		if fits {
			b.reserved += reserved
		}
		b.mu.Unlock()
		switch {
		case fits:
			return reserved, nil
		case left <= 0:
			return 0, ErrTokenCap
		}
		select {
		case <-released:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// mostOutput is what a request with the given max_tokens can take from the cap.
func (b *budget) mostOutput(maxTokens int64) int64 {
	if maxTokens <= 0 {
		return b.limit
	}
	return min(maxTokens, b.limit)
}

// settle ends a reservation with its reply.
func (b *budget) settle(reserved int64, reply anthropic.Response) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counted = counted{b.counted.tokens.Plus(reply.Usage), b.counted.estimated || reply.Estimated}
	b.release(reserved)
}

// abandon ends a reservation without a reply, and holds lost against the cap.
func (b *budget) abandon(reserved, lost int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.abandoned += lost
	b.release(reserved)
}

func (b *budget) release(reserved int64) {
	b.reserved -= reserved
	close(b.released)
	b.released = make(chan struct{})
}

func (b *budget) snapshot() counted {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counted
}
