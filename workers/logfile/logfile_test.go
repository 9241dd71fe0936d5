package logfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTwoWritersShareOneRotatedLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	serve, command := New(path), New(path)
	write := func(log io.Writer, line string) {
		_, err := io.WriteString(log, line)
		require.NoError(t, err)
	}
	write(serve, "old\n")
	write(command, "old\n")
	require.NoError(t, os.Truncate(path, maxMegabytes<<20))
	write(serve, "1\n")
	write(command, "2\n")
	write(serve, "3\n")

	current, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "1\n2\n3\n", string(current))
	older, err := filepath.Glob(filepath.Join(filepath.Dir(path), "a-*.log"))
	require.NoError(t, err)
	require.Len(t, older, 1)
}
