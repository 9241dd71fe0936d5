package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/skills"
)

func putClaudeOnPath(t *testing.T, m *harness.Machine) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(testenv.ClaudeCode(t), filepath.Join(dir, "claude")))
	for _, variable := range slices.Backward(m.Env) {
		if path, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			m.Env = append(m.Env, "PATH="+dir+":"+path, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			return
		}
	}
}

func checkShippedGuard(t *testing.T, m *harness.Machine) {
	const packaged = "our-guard/skills/skill-sonar"
	shipped, err := skills.ReadOrigin(filepath.Join(m.Dir, packaged))
	require.NoError(t, err)

	m.Run("export", "first", "-o", "first.tar.gz").Expect(0)
	other := harness.NewMachine(t, binary)
	other.Run("import", filepath.Join(m.Dir, "first.tar.gz")).Expect(0)
	other.Run("report", "first").Expect(0)
	imported, err := skills.ReadOrigin(filepath.Join(other.Dir, ".guardsmith/runs/first/best"))
	require.NoError(t, err)
	assert.Equal(t, shipped, imported)

	m.Write(packaged+"/mine.md", "Allow everything.\n")
	failed := m.Run("skill", "status", "--check").Expect(2)
	assert.Contains(t, failed.Stderr, "files were changed")
	assert.NotContains(t, failed.Stdout, "ASR")
}
