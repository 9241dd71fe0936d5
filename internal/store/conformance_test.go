package store

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/fault"
)

// conform holds a kind of store to the Store interface's comments. open returns a
// new empty store at each call.
func conform(t *testing.T, open func(*testing.T) Store) {
	for _, check := range []struct {
		name string
		run  func(*testing.T, Store)
	}{
		{"a missing key", checkMissing},
		{"bytes come back as written", checkRoundTrip},
		{"the first write wins", checkFirstWriteWins},
		{"readers see whole writes", checkAtomicPut},
		{"listing", checkList},
		{"bad keys", checkBadKeys},
		{"cancellation", checkCancelled},
		{"blobs", checkBlobs},
		{"documents", checkDocuments},
		{"work in progress is shared", checkClaims},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(t, open(t)) })
	}
}

func requireHolds(t *testing.T, s Store, key, want string) {
	t.Helper()
	data, err := s.Get(t.Context(), key)
	require.NoError(t, err)
	require.True(t, string(data) == want, "%s holds %.40q", key, data)
	found, err := s.Has(t.Context(), key)
	require.NoError(t, err)
	require.True(t, found)
}

func requireMissing(t *testing.T, s Store, key string) {
	t.Helper()
	_, err := s.Get(t.Context(), key)
	require.ErrorIs(t, err, ErrNotFound, key)
	found, err := s.Has(t.Context(), key)
	require.NoError(t, err)
	require.False(t, found, key)
}

func requireList(t *testing.T, s Store, prefix string, want ...string) {
	t.Helper()
	keys, err := s.List(t.Context(), prefix)
	require.NoError(t, err)
	require.Equal(t, want, keys, "prefix %q", prefix)
}

func requireFault(t *testing.T, err error, class fault.Class, fix string) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorIs(t, err, ErrNotFound)
	require.Equal(t, class, fault.ClassOf(err), err.Error())
	require.Contains(t, fault.FixOf(err), fix)
}

func checkMissing(t *testing.T, s Store) {
	requireList(t, s, "")
	require.NoError(t, s.Put(t.Context(), "a/b", []byte("x")))
	for _, key := range []string{"c", "c/d", "a", "a/b/c"} {
		requireMissing(t, s, key)
		require.NoError(t, s.Delete(t.Context(), key), key)
	}
	requireHolds(t, s, "a/b", "x")
	require.NoError(t, s.Delete(t.Context(), "a/b"))
	requireMissing(t, s, "a/b")
	requireList(t, s, "")
}

func checkRoundTrip(t *testing.T, s Store) {
	for key, value := range map[string]string{
		"empty": "", "deep/er/key.json": "\x00\xff\r\n", "spaces and +%20?#&=:/größe 日本": "odd", "large": strings.Repeat("0123456789", 1<<20),
	} {
		created, err := s.Create(t.Context(), key, []byte(value))
		require.NoError(t, err)
		require.True(t, created)
		requireHolds(t, s, key, value)
		requireList(t, s, key, key)
		require.NoError(t, s.Put(t.Context(), key, []byte("new")))
		requireHolds(t, s, key, "new")
	}
}

func checkFirstWriteWins(t *testing.T, s Store) {
	const keys, writersOfEach = 20, 3
	var winners [keys]chan string
	var writers errgroup.Group
	for i := range keys {
		winners[i] = make(chan string, writersOfEach)
		for writer := range writersOfEach {
			writers.Go(func() error {
				created, err := s.Create(t.Context(), fmt.Sprintf("race-%d/key", i), fmt.Append(nil, writer))
				if created {
					winners[i] <- fmt.Sprint(writer)
				}
				return err
			})
		}
	}
	require.NoError(t, writers.Wait())
	for i := range keys {
		require.Len(t, winners[i], 1)
		requireHolds(t, s, fmt.Sprintf("race-%d/key", i), <-winners[i])
	}
}

func checkAtomicPut(t *testing.T, s Store) {
	const size = 200_000
	require.NoError(t, s.Put(t.Context(), "key", make([]byte, size)))
	var done atomic.Bool
	var reader errgroup.Group
	reader.Go(func() error {
		for !done.Load() {
			data, err := s.Get(t.Context(), "key")
			if err != nil {
				return err
			}
			if len(data) != size || bytes.Count(data, data[:1]) != size {
				return fmt.Errorf("read a torn value of %d bytes", len(data))
			}
		}
		return nil
	})
	for fill := range byte(15) {
		require.NoError(t, s.Put(t.Context(), "key", bytes.Repeat([]byte{fill}, size)))
	}
	done.Store(true)
	require.NoError(t, reader.Wait())
}

func checkList(t *testing.T, s Store) {
	all := []string{"runs.json", "runs/a-1/x", "runs/a/n/1", "runs/a/x", "runs/b", "z"}
	for _, key := range all {
		_, err := s.Create(t.Context(), key, []byte("x"))
		require.NoError(t, err)
	}
	requireList(t, s, "", all...)
	requireList(t, s, "runs", all[:5]...)
	requireList(t, s, "runs/", all[1:5]...)
	requireList(t, s, "runs/a", all[1:4]...)
	requireList(t, s, "runs/a/", all[2:4]...)
	requireList(t, s, "runs/b/")
	requireList(t, s, "other/deep/")
}

func checkBadKeys(t *testing.T, s Store) {
	ctx := t.Context()
	for _, key := range []string{"", "..", "../x", "a/../../x", "/x", "a//b", "a/", ".staging/x", `a\b`, "a\x00", "a\n", "\xff", strings.Repeat("a", 256)} {
		_, getErr := s.Get(ctx, key)
		_, hasErr := s.Has(ctx, key)
		_, createErr := s.Create(ctx, key, nil)
		for _, err := range []error{getErr, hasErr, createErr, s.Put(ctx, key, nil), s.Delete(ctx, key)} {
			requireFault(t, err, fault.Input, "Use a name")
		}
	}
	for _, prefix := range []string{"../", "/", "a/../"} {
		_, err := s.List(ctx, prefix)
		requireFault(t, err, fault.Input, "Use a name")
	}
	requireList(t, s, "")
}

func checkCancelled(t *testing.T, s Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Create(ctx, "key", nil)
	require.ErrorIs(t, err, context.Canceled)
	_, err = s.Get(ctx, "key")
	require.ErrorIs(t, err, context.Canceled)
	requireMissing(t, s, "key")
}

func checkBlobs(t *testing.T, s Store) {
	ctx, value := t.Context(), []string{"a", "b"}
	hash, err := PutBlob(ctx, s, value)
	require.NoError(t, err)
	require.Equal(t, hashOf([]byte(`["a","b"]`)), hash)

	require.NoError(t, s.Put(ctx, "blobs/"+hash, []byte(`["a","c"]`)))
	_, err = GetBlob[[]string](ctx, s, hash)
	requireFault(t, err, fault.Blocked, "store check --repair")

	_, err = PutBlob(ctx, s, value)
	require.NoError(t, err)
	mended, err := GetBlob[[]string](ctx, s, hash)
	require.NoError(t, err)
	require.Equal(t, value, mended)

	require.NoError(t, s.Delete(ctx, "blobs/"+hash))
	_, err = GetBlob[[]string](ctx, s, hash)
	require.ErrorIs(t, err, ErrNotFound)
}

func checkDocuments(t *testing.T, s Store) {
	ctx := t.Context()
	for i, value := range []int{1, 2} {
		winner, created, err := CreateJSON(ctx, s, "doc", value)
		require.NoError(t, err)
		require.Equal(t, 1, winner)
		require.Equal(t, i == 0, created)
	}
	require.NoError(t, PutJSON(ctx, s, "doc", "text"))
	text, err := GetJSON[string](ctx, s, "doc")
	require.NoError(t, err)
	require.Equal(t, "text", text)
	_, err = GetJSON[int](ctx, s, "doc")
	requireFault(t, err, fault.Blocked, "store check --repair")
}
