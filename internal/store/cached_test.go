package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCached(t *testing.T) {
	conform(t, func(t *testing.T) Store { return Cached(open(t, t.TempDir()), filepath.Join(t.TempDir(), "cache")) })
}

func TestACachedBlobHealsAndOutlastsAnOutage(t *testing.T) {
	storeDir, cacheDir := t.TempDir(), t.TempDir()
	s := Cached(open(t, storeDir), cacheDir)
	hash, err := PutBlob(t.Context(), s, "guard")
	require.NoError(t, err)
	read := func() {
		value, err := GetBlob[string](t.Context(), s, hash)
		require.NoError(t, err)
		require.Equal(t, "guard", value)
	}
	read()
	require.NoError(t, os.WriteFile(filepath.Join(cacheDir, hash), []byte(`"other"`), 0o600))
	read()
	require.NoError(t, os.RemoveAll(storeDir))
	read()
}

func TestASharedCacheDoesNotKeepABlobFromAStore(t *testing.T) {
	cacheDir := t.TempDir()
	for range 2 {
		backing := open(t, t.TempDir())
		s := Cached(backing, cacheDir)
		hash, err := PutBlob(t.Context(), s, "guard")
		require.NoError(t, err)
		requireHolds(t, s, "blobs/"+hash, `"guard"`)
		requireHolds(t, backing, "blobs/"+hash, `"guard"`)
	}
}
