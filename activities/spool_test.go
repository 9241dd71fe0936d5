package activities

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/store"
)

var errDown = errors.New("the store is down")

type downStore struct{ store.Store }

func (downStore) Create(context.Context, string, []byte) (bool, error) { return false, errDown }

func TestWhatAToolCouldNotStoreIsFoundLater(t *testing.T) {
	ctx, shared, spool := t.Context(), folder(t), folder(t)
	for _, key := range []string{"refinements/a", "refinements/b"} {
		_, err := Spooling(downStore{shared}, spool).Create(ctx, key, []byte(key))
		require.ErrorIs(t, err, errDown)
	}
	_, err := Spooling(downStore{shared}, spool).Get(ctx, "refinements/a")
	require.ErrorIs(t, err, errDown, "not ErrNotFound, which would have it paid for again")

	data, err := Spooling(shared, spool).Get(ctx, "refinements/a")
	require.NoError(t, err)
	require.Equal(t, "refinements/a", string(data))
	require.NoError(t, (&Activities{Store: shared, Spool: spool}).FlushSpool(ctx))
	stored, err := shared.List(ctx, "")
	require.NoError(t, err)
	require.Equal(t, []string{"refinements/a", "refinements/b"}, stored)
}

// slowStore calls wait before each Create.
type slowStore struct {
	store.Store
	wait func()
}

func (s slowStore) Create(ctx context.Context, key string, data []byte) (bool, error) {
	s.wait()
	return s.Store.Create(ctx, key, data)
}

func TestWorkIsSpooledWhileTheStoreHangs(t *testing.T) {
	ctx, a := t.Context(), &Activities{Spool: folder(t)}
	const key = "records/a"
	holds := func(s store.Store) bool {
		has, err := s.Has(ctx, key)
		return has && err == nil
	}
	a.Store = slowStore{folder(t), func() {
		require.Eventually(t, func() bool { return holds(a.Spool) }, time.Minute, 10*time.Millisecond)
	}}
	require.NoError(t, a.saveDurably(ctx, Ref{}, key, "paid work"))
	require.True(t, holds(a.Store))
	require.False(t, holds(a.Spool))
}
