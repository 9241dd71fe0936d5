package fleet

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// temporaryDir is a worker's TMPDIR, which holds nothing but the placeholder.
	temporaryDir, placeholder = "tmp", ".keep"
	// cleanUpTime is ample for a worker to end an attempt that Temporal has given up on.
	cleanUpTime = time.Minute
)

// leftovers lists the processes and files that idle workers should not have.
func leftovers(t testing.TB, workers []*service) []string {
	for deadline := time.Now().Add(cleanUpTime); ; time.Sleep(200 * time.Millisecond) {
		var left []string
		for _, worker := range workers {
			// A killed worker's files are removed when it next starts.
			worker.restartIfEnded()
			for _, child := range worker.liveDescendants() {
				left = append(left, fmt.Sprintf("process %d (%s)", child.PID, child.Comm))
			}
			left = append(left, leftFiles(t, worker.machine.Dir)...)
		}
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

func leftFiles(t testing.TB, dir string) []string {
	require.DirExists(t, filepath.Join(dir, ".guardsmith", "scratch"))
	var left []string
	for _, pattern := range []string{".guardsmith/scratch/*", ".guardsmith/spool/*/records/*", temporaryDir + "/*"} {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		require.NoError(t, err)
		for _, path := range paths {
			if !strings.HasPrefix(filepath.Base(path), ".") {
				left = append(left, path)
			}
		}
	}
	return left
}
