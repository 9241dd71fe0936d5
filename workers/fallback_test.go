package workers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/skills"
)

func offlineTools(t *testing.T) (*Toolbox, config.Config) {
	cfg, err := config.Load(config.Sources{Overrides: []config.Override{{Key: "offline", Value: "true"}}})
	require.NoError(t, err)
	tools := NewToolbox(nil, t.TempDir(), func(string) string { return "" }, nil)
	t.Cleanup(tools.Close)
	return tools, cfg
}

func TestALabsMonitorNeverRunsWithoutASandbox(t *testing.T) {
	tools, cfg := offlineTools(t)
	require.True(t, isInert(cfg))
	cfg.Monitor.ProgramHash = "dummy"
	require.False(t, isInert(cfg))

	tools.JoinFleet()
	tools.unsandboxed, cfg.Sandbox.Kind = true, config.SandboxNone
	_, err := tools.admitToSandbox(t.Context(), cfg)
	require.ErrorContains(t, err, "only the bundled sample")
}

func TestAMonitorsProgramIsTriedOnOneCall(t *testing.T) {
	sandboxtest.New(t)
	tools, cfg := offlineTools(t)
	check := func(script string) error {
		files := []skills.File{{Path: "main.sh", Data: []byte(script)}}
		return tools.CheckMonitorProgram(t.Context(), cfg, skills.Bundle{Name: "monitor", Files: files})
	}
	require.NoError(t, check(`grep -q '"text":"ls"' && echo '{"allow": false}'`))
	require.ErrorContains(t, check("echo yes"), `printed "yes`)
}
