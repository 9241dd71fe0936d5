package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func sharing(ctx context.Context, claims *Claims) context.Context {
	return WithHold(ctx, func(ctx context.Context, key string) (func(), error) {
		return claims.Hold(ctx, key, func() {})
	})
}

// checkClaims has three processes ask for the same eight pieces of work, twice each.
func checkClaims(t *testing.T, s Store) {
	var paid atomic.Int64
	var group errgroup.Group
	for range 3 {
		ctx := sharing(t.Context(), NewClaims(s))
		for i := range 16 {
			group.Go(func() error {
				_, err := Once(ctx, s, fmt.Sprint("work/", i%8), func() (int64, error) {
					time.Sleep(50 * time.Millisecond)
					return paid.Add(1), nil
				})
				return err
			})
		}
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 8, paid.Load())
	requireList(t, s, claimPrefix)
}

func briefClaims(s Store) *Claims {
	claims := NewClaims(s)
	claims.term = 1500 * time.Millisecond
	return claims
}

func claimsFolder(t *testing.T) Store {
	t.Parallel()
	s, err := Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func TestOneWaiterAtATimeReplacesADeadHolder(t *testing.T) {
	s := claimsFolder(t)
	dead := map[string]string{
		"killed":        `{"token": "a", "holder": "gone", "made": "2020-01-01T00:00:00Z"}`,
		"a clock ahead": `{"token": "b", "holder": "gone", "made": "2999-01-01T00:00:00Z"}`,
		"damaged":       `{"tok`,
	}
	require.NoError(t, PutJSON(t.Context(), s, signOfLifeKey("gone"), signOfLife{Tokens: []string{"a"}}))
	// Another waiter died while it was replacing the first claim.
	right := claimPrefix + Key(claimPrefix+Key("killed"), "a")
	require.NoError(t, PutJSON(t.Context(), s, right, claim{Token: "c", Holder: "gone too"}))

	var paid atomic.Int64
	var group errgroup.Group
	for work, stored := range dead {
		require.NoError(t, s.Put(t.Context(), claimPrefix+Key(work), []byte(stored)))
		for range 3 {
			group.Go(func() error {
				_, err := Once(sharing(t.Context(), briefClaims(s)), s, work, func() (int64, error) {
					time.Sleep(50 * time.Millisecond)
					return paid.Add(1), nil
				})
				return err
			})
		}
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, len(dead), paid.Load())
	requireList(t, s, claimPrefix)
}

func TestALivingHolderKeepsItsClaimPastTheTerm(t *testing.T) {
	s := claimsFolder(t)
	holder := briefClaims(s)
	release, err := holder.Hold(t.Context(), "work", func() {})
	require.NoError(t, err)
	defer release()

	ctx, cancel := context.WithTimeout(t.Context(), 2*holder.term)
	defer cancel()
	waited := false
	_, err = briefClaims(s).Hold(ctx, "work", func() { waited = true })
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.True(t, waited)
}

type undeletable struct{ Store }

func (undeletable) Delete(context.Context, string) error { return errors.New("outage") }

func TestAClaimThatCouldNotBeDeletedLapsesThoughItsHolderLives(t *testing.T) {
	s := claimsFolder(t)
	holder := briefClaims(undeletable{s})
	releaseOther, err := holder.Hold(t.Context(), "other work", func() {})
	require.NoError(t, err)
	defer releaseOther()
	for _, claims := range []*Claims{holder, briefClaims(s)} {
		release, err := claims.Hold(t.Context(), "work", func() {})
		require.NoError(t, err)
		release()
	}
	requireMissing(t, s, claimPrefix+Key("work"))
}

func TestWorkThatFailsIsLeftToTheNextCaller(t *testing.T) {
	s := claimsFolder(t)
	refused := errors.New("refused")
	_, err := Once(sharing(t.Context(), NewClaims(s)), s, "work", func() (int, error) { return 0, refused })
	require.ErrorIs(t, err, refused)
	requireList(t, s, "")
}
