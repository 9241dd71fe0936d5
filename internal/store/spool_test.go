package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/store"
	"guardsmith/internal/store/storetest"
)

func TestAFullDiskStopsNewWorkAndLosesNoFinishedWork(t *testing.T) {
	ctx, disk := t.Context(), storetest.NewDisk(t, 20)
	s, err := store.Open(ctx, disk.Dir+"/store")
	require.NoError(t, err)
	spool, err := store.OpenSpool(disk.Dir + "/spool")
	require.NoError(t, err)
	spool.Reserve()
	require.NoError(t, store.CheckRoom(s))

	disk.Fill()
	err = store.CheckRoom(store.Cached(s, t.TempDir()))
	require.ErrorContains(t, err, "nearly full")
	assert.Equal(t, fault.Passing, fault.ClassOf(err))
	require.Error(t, s.Put(ctx, "records/a", []byte("a")))

	require.NoError(t, spool.Put(ctx, "records/a", []byte("a")))
	assert.Zero(t, spool.InMemory(), "the reserve made room")
	assert.Error(t, store.CheckRoom(s), "the reserve is for finished work alone")
	disk.Fill()
	require.NoError(t, spool.Put(ctx, "records/b", []byte("b")))
	assert.Equal(t, 1, spool.InMemory())

	keys, err := spool.List(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"records/a", "records/b"}, keys)
	data, err := spool.Get(ctx, "records/b")
	require.NoError(t, err)
	assert.Equal(t, "b", string(data))
	require.NoError(t, spool.Delete(ctx, "records/b"))
	assert.Zero(t, spool.InMemory())

	disk.Free()
	assert.NoError(t, store.CheckRoom(s))
}
