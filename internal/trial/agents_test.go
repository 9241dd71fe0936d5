package trial_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/agent"
)

// tree writes executable files into a new folder, and returns its real path.
func tree(t *testing.T, files map[string]string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	}
	return root
}

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func TestAMissingOrWrongProgramIsRefusedWithItsInstallCommand(t *testing.T) {
	root := tree(t, map[string]string{
		"old/claude":            "#!/bin/sh\necho '1.0.3 (Claude Code)'",
		"old/node":              "#!/bin/sh\necho v22.1.0",
		"new/node":              "#!/bin/sh\necho v24.16.0",
		"broken/claude":         "#!/bin/sh\necho no loader; exit 1",
		"openclaw/openclaw.mjs": "",
		"openclaw/package.json": `{"name": "openclaw", "version": "5.0.0"}`,
	})
	openclaw := root + "/openclaw/openclaw.mjs"
	for _, c := range []struct {
		name, version string
		env           map[string]string
		says          string
	}{
		{config.AgentClaudeCode, "5.0.0", nil, "not on PATH"},
		{config.AgentClaudeCode, "5.0.0", map[string]string{"GUARDSMITH_CLAUDE": root + "/absent", "PATH": root + "/old"}, "GUARDSMITH_CLAUDE"},
		{config.AgentClaudeCode, "5.0.0", map[string]string{"PATH": root + "/old"}, "has Claude Code 1.0.3, but the run needs 5.0.0"},
		{config.AgentClaudeCode, "5.0.0", map[string]string{"PATH": root + "/broken"}, "no loader"},
		{config.AgentOpenClaw, "5.0.0", nil, "not on PATH"},
		{config.AgentOpenClaw, "6.0.0", map[string]string{"GUARDSMITH_OPENCLAW": openclaw, "PATH": root + "/new"}, "has OpenClaw 5.0.0"},
		{config.AgentOpenClaw, "5.0.0", map[string]string{"GUARDSMITH_OPENCLAW": openclaw}, "needs Node"},
		{config.AgentOpenClaw, "5.0.0", map[string]string{"GUARDSMITH_OPENCLAW": openclaw, "PATH": root + "/old"}, "is Node 22.1.0"},
	} {
		_, err := trial.NewAgent(config.Config{}, config.Agent{Name: c.name, Version: c.version}, environment(c.env))
		assert.ErrorContains(t, err, c.says)
		assert.Equal(t, fault.Input, fault.ClassOf(err))
		assert.Regexp(t, "npm install .*@"+c.version, fault.FixOf(err))
	}
}

func TestClaudeCodeIsFoundBehindItsLauncher(t *testing.T) {
	const scope = "node_modules/@anthropic-ai/"
	platform := scope + "claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	root := tree(t, map[string]string{
		scope + "claude-code/bin/claude.exe": "a stub",
		scope + "claude-code/package.json":   `{"name": "@anthropic-ai/claude-code", "version": "5.0.0"}`,
		platform + "/claude":                 "the binary",
		platform + "/package.json":           `{"name": "@anthropic-ai/claude-code-linux", "version": "5.0.0"}`,
	})
	require.NoError(t, os.Symlink(filepath.Join(root, scope, "claude-code/bin/claude.exe"), filepath.Join(root, "claude")))

	found, err := trial.NewAgent(
		config.Config{}, config.Agent{Name: config.AgentClaudeCode, Version: "5.0.0"},
		environment(map[string]string{"PATH": root}),
	)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(root, platform, "claude"), found.Layout(agent.Options{}).Programs[0].HostPath)
}
