package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// claimPrefix holds who is at work on what. Nothing under it is a result, so it may be deleted at any time.
	claimPrefix = "claims/"
	// claimTerm is how long a silent holder keeps its claims.
	claimTerm = 15 * time.Second
)

// Claims lets one caller at a time, among all the processes of a store, do a piece of work.
// A claim only saves paying twice: if a holder stalls and loses it, the first write still wins.
type Claims struct {
	store Store
	term  time.Duration

	mu sync.Mutex
	// local holds, for each key that a caller of this process wants, a channel that its release closes.
	local map[string]chan struct{}
	// holder is nil while this process neither holds nor wants a claim.
	holder *holder
}

// NewClaims returns one process's claims in a store.
func NewClaims(s Store) *Claims {
	return &Claims{store: s, term: claimTerm, local: map[string]chan struct{}{}}
}

// claim is what a claim's key holds.
type claim struct {
	Token string `json:"token"`
	// Holder names the sign of life that lists Token for as long as the work goes on.
	Holder string    `json:"holder"`
	Made   time.Time `json:"made"`
}

// signOfLife renews all of a process's claims in one write.
type signOfLife struct {
	Renewed time.Time `json:"renewed"`
	Tokens  []string  `json:"tokens"`
}

func signOfLifeKey(holder string) string { return claimPrefix + "holders/" + Key(holder) }

// Hold waits until no living caller holds the named work, and then holds it until release is
// called. The caller must then look for the work's result, which an earlier holder may have
// stored. While it waits, Hold calls waiting from time to time.
func (c *Claims) Hold(ctx context.Context, work string, waiting func()) (release func(), err error) {
	key := claimPrefix + Key(work)
	releaseLocally, err := c.holdLocally(ctx, key, waiting)
	if err != nil {
		return nil, err
	}
	own := c.newClaim()
	if err := c.take(ctx, key, own, waiting); err != nil {
		c.stopRenewing(own)
		releaseLocally()
		return nil, err
	}
	return func() {
		c.giveUp(ctx, key, own)
		c.stopRenewing(own)
		releaseLocally()
	}, nil
}

// holdLocally spares the callers of one process from polling the store for each other.
func (c *Claims) holdLocally(ctx context.Context, key string, waiting func()) (release func(), err error) {
	released := make(chan struct{})
	for {
		c.mu.Lock()
		other, busy := c.local[key]
		if !busy {
			c.local[key] = released
		}
		c.mu.Unlock()
		if !busy {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.local, key)
				close(released)
			}, nil
		}
		waiting()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// take returns once key holds own.
func (c *Claims) take(ctx context.Context, key string, own claim, waiting func()) error {
	for {
		own.Made = time.Now().UTC()
		data, err := json.Marshal(own)
		if err != nil {
			return err
		}
		if created, err := c.store.Create(ctx, key, data); created || err != nil {
			return err
		}
		other, err := c.read(ctx, key)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		// The claim is ours if the answer to the write was lost.
		if err != nil || other.Token == own.Token {
			return err
		}
		dead, err := c.watch(ctx, key, other, waiting)
		if err != nil {
			return err
		}
		if dead {
			if err := c.replace(ctx, key, other, own, waiting); err != nil {
				return err
			}
		}
	}
}

// read returns a damaged claim as one that nobody renews.
func (c *Claims) read(ctx context.Context, key string) (claim, error) {
	stored, err := GetJSON[claim](ctx, c.store, key)
	if errors.Is(err, ErrDamaged) {
		return claim{}, nil
	}
	return stored, err
}

// watch waits until a claim is given up, or its holder has been silent for the term. Clocks
// differ, so even a claim that looks old is watched for long enough to see it renewed.
func (c *Claims) watch(ctx context.Context, key string, other claim, waiting func()) (dead bool, err error) {
	lapseAfter := func(sign time.Time) time.Time {
		return time.Now().Add(min(c.term, max(c.term/3, c.term-time.Since(sign))))
	}
	lastSign, lapse := other.Made, lapseAfter(other.Made)
	for pause := c.term / 300; ; pause = min(2*pause, c.term/15) {
		waiting()
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pause):
		}
		asked := time.Now()
		held, err := c.holds(ctx, key, other)
		if !held {
			return false, err
		}
		sign, err := GetJSON[signOfLife](ctx, c.store, signOfLifeKey(other.Holder))
		switch {
		case err != nil && !IsLost(err):
			return false, err
		case slices.Contains(sign.Tokens, other.Token) && !sign.Renewed.Equal(lastSign):
			lastSign, lapse = sign.Renewed, lapseAfter(sign.Renewed)
		case asked.After(lapse):
			return true, nil
		}
	}
}

// holds reports whether key holds a claim.
func (c *Claims) holds(ctx context.Context, key string, wanted claim) (bool, error) {
	stored, err := c.read(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && stored.Token == wanted.Token, err
}

// replace puts own in the place of a dead holder's claim. Several waiters find it dead at
// once, so the right to replace it is a claim too.
func (c *Claims) replace(ctx context.Context, key string, dead, own claim, waiting func()) error {
	right := claimPrefix + Key(key, dead.Token)
	if err := c.take(ctx, right, own, waiting); err != nil {
		return err
	}
	defer c.giveUp(ctx, right, own)
	held, err := c.holds(ctx, key, dead)
	if !held {
		return err
	}
	_ = c.store.Delete(ctx, signOfLifeKey(dead.Holder)) // It only takes room.
	own.Made = time.Now().UTC()
	return PutJSON(ctx, c.store, key, own)
}

// giveUp deletes a claim, unless it has been replaced. One that cannot be deleted lapses.
func (c *Claims) giveUp(ctx context.Context, key string, own claim) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.term/3)
	defer cancel()
	held, _ := c.holds(ctx, key, own)
	if held {
		_ = c.store.Delete(ctx, key)
	}
}

// holder renews this process's claims, from the first of them until none is left.
type holder struct {
	name string
	// tokens is guarded by the mutex of Claims.
	tokens        map[string]bool
	idle, stopped chan struct{}
}

// newClaim returns a claim that is renewed until stopRenewing.
func (c *Claims) newClaim() claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holder == nil {
		c.holder = &holder{
			name: rand.Text(), tokens: map[string]bool{}, idle: make(chan struct{}), stopped: make(chan struct{}),
		}
		go c.renewUntilIdle(c.holder)
	}
	own := claim{Token: rand.Text(), Holder: c.holder.name}
	c.holder.tokens[own.Token] = true
	return own
}

func (c *Claims) stopRenewing(own claim) {
	c.mu.Lock()
	h := c.holder
	delete(h.tokens, own.Token)
	wasLast := len(h.tokens) == 0
	if wasLast {
		c.holder = nil
	}
	c.mu.Unlock()
	if wasLast {
		close(h.idle)
		<-h.stopped
	}
}

// renewUntilIdle ignores failures: during an outage of the store, no waiter can replace a claim.
func (c *Claims) renewUntilIdle(h *holder) {
	defer close(h.stopped)
	key := signOfLifeKey(h.name)
	for renewed := false; ; renewed = true {
		select {
		case <-h.idle:
			if renewed {
				ctx, cancel := context.WithTimeout(context.Background(), c.term/3)
				_ = c.store.Delete(ctx, key)
				cancel()
			}
			return
		case <-time.After(c.term / 8):
		}
		c.mu.Lock()
		sign := signOfLife{Renewed: time.Now().UTC(), Tokens: slices.Collect(maps.Keys(h.tokens))}
		c.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), c.term/2)
		_ = PutJSON(ctx, c.store, key, sign)
		cancel()
	}
}
