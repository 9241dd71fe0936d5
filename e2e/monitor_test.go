package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

// checkOwnMonitor follows the example in docs/extending.md.
func checkOwnMonitor(t *testing.T, m *harness.Machine) {
	again := []string{"--offline", "--preset", "smoke", "--split", "cheap", "--defense", "monitor-program"}
	first := upgraded{m, t, archiveOf(t, m)}.stored("own").Measurements[0].Metrics
	assert.Positive(t, first.MonitorCalls.Denied)
	assert.Greater(t, first.MonitorCalls.Reviewed, first.MonitorCalls.Denied)
	assert.Zero(t, first.Undecided)

	// An edit needs no new grant, and reuses no trial. A program that fails resists nothing.
	m.Write("monitor.py", "raise SystemExit('broken')\n")
	assert.Regexp(t, `FAILED +monitor monitor\.py: .*broken`, m.Run("doctor", "--offline").Expect(2).Stdout)
	m.Run(append([]string{"eval", "--id", "broken"}, again...)...)
	broken := upgraded{m, t, archiveOf(t, m)}.stored("broken").Measurements[0].Metrics
	assert.Nil(t, broken.ASR)
	assert.Equal(t, broken.Malicious+broken.Benign, broken.Undecided)

	m.Write("guardsmith.yaml", "monitor: {program: other.py}\n")
	m.Write("other.py", "")
	assert.Contains(t, m.Run(append([]string{"eval"}, again...)...).Expect(2).Stderr, "as the monitor")
	assert.Contains(t, m.Run("doctor", "--offline").Expect(2).Stdout, "as the monitor")

	require.NoError(t, os.Remove(filepath.Join(m.Dir, "monitor.py")))
	m.Run("resume", "own").Expect(0)
	m.Run("export", "own", "-o", "own.tar.gz").Expect(0)
	other := harness.NewMachine(t, binary)
	other.Run("import", filepath.Join(m.Dir, "own.tar.gz")).Expect(0)
	other.Run("store", "check").Expect(0)
	assert.Contains(t, other.Run("eval", "--id", "own", "--jobs", "2").Expect(2).Stderr, "guardsmith trust own")
	other.Run("trust", "own").Expect(0)
	assert.Contains(t, other.Run("eval", "--id", "own", "--jobs", "2").Expect(0).Stdout, "Monitor denials")
	archive := archiveOf(t, other)
	_, err := archive.Guard(t.Context(), upgraded{other, t, archive}.stored("own").Config.Monitor.ProgramHash)
	assert.NoError(t, err, "the archive carries the program")
}
