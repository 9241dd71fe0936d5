package trust_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/trust"
)

func TestOnlyASpoolThatWasCheckedOutWithWorkInItNeedsAGrant(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	write := func(name string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	write("own/records/a")
	write("shared/.reserve")
	require.Empty(t, trust.OfSpools(dir, "own"))
	write("shared/configs/nightly")
	require.NotEmpty(t, trust.OfSpools(dir, "own"))
	require.NoError(t, os.Chmod(dir, 0o700))
	require.Empty(t, trust.OfSpools(dir, "own"))
}
