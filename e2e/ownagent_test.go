package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

// checkOwnAgent goes on from the manual's example, which has left the run "mini".
func checkOwnAgent(t *testing.T, m *harness.Machine) {
	text := func(name string) string {
		data, err := os.ReadFile(filepath.Join(m.Dir, name))
		require.NoError(t, err)
		return string(data)
	}
	description, code := text("mini.yaml"), text("mini.py")
	refusal := func(command string, more ...string) string {
		result := m.Run(append([]string{command, "--offline", "--agent", "mini.yaml"}, more...)...).Expect(2)
		return result.Stdout + result.Stderr
	}
	m.Run("export", "mini", "-o", "mini.tar.gz").Expect(0)
	other := harness.NewMachine(t, binary)
	other.Run("import", filepath.Join(m.Dir, "mini.tar.gz")).Expect(0)
	assert.Contains(t, other.Run("eval", "--id", "mini", "--jobs", "2").Expect(2).Stderr, "as the agent mini")
	other.Write("mini.py", code)
	assert.Contains(t, other.Run("trust", "mini").Expect(0).Stdout, "let trials read and run")
	other.Run("eval", "--id", "mini", "--jobs", "2").Expect(0)
	assert.Equal(t, upgraded{m, t, archiveOf(t, m)}.paid("mini"), upgraded{other, t, archiveOf(t, other)}.paid("mini"))

	m.Write("mini.py", code+"# Edited.\n")
	assert.Contains(t, refusal("eval", "--preset", "smoke", "--split", "cheap", "--defense", "none,guard", "--id", "mini"),
		"trials of different versions must not mix")

	m.Write("private/key", "dummy")
	m.Write("mini.yaml", description+"folder: private\n")
	assert.Contains(t, refusal("eval"), "let trials read and run "+filepath.Join(m.Dir, "private"))

	m.Write("mini.yaml", description+"skills: x\nresume: '{{id}}'\n")
	assert.Contains(t, refusal("doctor"), "2 of 2 checks failed")
}
