package roster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/store"
)

func TestAQueueIsServedOnlyByAWorkerThatSignedInLately(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{"alive", "left"} {
		require.NoError(t, SignIn(ctx, s, name, []string{name}))
	}
	require.NoError(t, SignOut(ctx, s, "left"))
	for name, age := range map[string]time.Duration{"killed": time.Hour, "long dead": 48 * time.Hour} {
		require.NoError(
			t,
			store.PutJSON(ctx, s, key(name), Worker{Name: name, Queues: []string{name}, Seen: time.Now().Add(-age)}),
		)
	}
	require.NoError(t, s.Put(ctx, key("damaged"), nil))
	unserved, err := Unserved(ctx, s, []string{"alive", "left", "killed", "long dead"})
	require.NoError(t, err)
	require.Equal(t, []string{"left", "killed", "long dead"}, unserved)
	keys, err := s.List(ctx, prefix)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{key("alive"), key("killed"), key("damaged")}, keys)
}
