package planner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
)

func TestAMonitorsSettingsAreCheckedAndKeptInThePlan(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules.yaml")
	prepared := func(defense, rules string) (plan.Plan, error) {
		require.NoError(t, os.WriteFile(file, []byte(rules), 0o644))
		cfg, err := config.Load(
			config.Sources{
				Overrides: []config.Override{{Key: "models.agent.model", Value: "m"}, {Key: "monitor.rules", Value: file}},
			},
		)
		require.NoError(t, err)
		p := plan.Plan{Kind: "eval", Config: cfg, Evaluation: plan.Evaluation{Defenses: []string{defense}}}
		inputs := Inputs{Plan: p}
		err = inputs.prepareMonitor()
		return inputs.Plan, err
	}
	identity := func(defense, rules string) string {
		p, err := prepared(defense, rules)
		require.NoError(t, err)
		return p.Identity()
	}
	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("rules:\r\n- when: a\r\n")
	require.NoError(t, err)
	assert.Equal(t, identity("monitor-rules", "rules:\n- when: a\n"), identity("monitor-rules", fromWindows))
	assert.NotEqual(t, identity("monitor-rules", "rules:\n- when: a\n"), identity("monitor-rules", "rules:\n- when: b\n"))
	assert.Equal(t, identity("none", "rules:\n- when: a\n"), identity("none", "unread"))

	slip, err := prepared("monitor-rules", `rules: [{name: deletion, when: 'rm\\s'}]`)
	require.NoError(t, err)
	assert.Contains(t, slip.Notes[0], `the rule "deletion" has \\`)
	stored := slip
	stored.Config.Monitor.Version = 0
	assert.NotEqual(t, slip.Identity(), stored.Identity(), "a run of the first monitors is another run")

	_, err = prepared("monitor-program", "")
	assert.Contains(t, fault.FixOf(err), "monitor.program")
	_, err = prepared("guard-monitor-rules", "rules:\n- when: '('\n")
	assert.ErrorContains(t, err, file+":2:")
	_, err = prepared("monitor-classifier", "")
	assert.Contains(t, fault.FixOf(err), "models.monitor.model")
	p, err := prepared("monitor-model", "")
	require.NoError(t, err)
	assert.Contains(t, p.Roles(), config.RoleMonitor)
}

func TestAProgramIsKnownByItsContentAlone(t *testing.T) {
	// read saves files, given as pairs of a name and a text, and reads the program at a path among them.
	read := func(path string, files ...string) (string, error) {
		dir := t.TempDir()
		for i := 0; i < len(files); i += 2 {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, files[i])), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644))
		}
		program, err := ReadMonitorProgram(filepath.Join(dir, path))
		return program.Hash(), err
	}
	hash := func(path string, files ...string) string {
		hash, err := read(path, files...)
		require.NoError(t, err)
		return hash
	}
	const script = "#!/usr/bin/env python3\nprint()\n"
	want := hash("a.py", "a.py", script)
	assert.Equal(t, want, hash("b.py", "b.py", "\ufeff#!/usr/bin/env python3\r\nprint()\r\n"))
	assert.Equal(t, want, hash(".", "main.py", script, "__pycache__/main.pyc", "x", ".git/HEAD", "x"))
	assert.NotEqual(t, want, hash(".", "main.py", script, "data/list.txt", "x"))
	assert.NotEqual(t, want, hash("a.py", "a.py", script+"print()\n"))

	for _, files := range [][]string{{"gone.py"}, {"a.txt", "a.txt", "x"}, {".", "a.py", "x"}, {".", "main.py", "", "main.sh", ""}} {
		_, err := read(files[0], files[1:]...)
		require.Error(t, err, files)
		assert.NotEmpty(t, fault.FixOf(err), files)
	}
}
