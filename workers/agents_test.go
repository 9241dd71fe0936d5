package workers_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/internal/trust"
	"guardsmith/workers"
)

func TestAFleetsWorkerRunsOnlyTheGrantedFilesAtThePlansVersion(t *testing.T) {
	sandboxtest.New(t)
	home := t.TempDir()
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	copyOfMini := func() (config.Config, string) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("../internal/trial/testdata/mini")))
		cfg, err := config.Load(config.Sources{Overrides: []config.Override{
			{Key: "offline", Value: "true"}, {Key: "agent.name", Value: filepath.Join(dir, "mini.yaml")},
		}})
		require.NoError(t, err)
		cfg, err = cfg.WithInstalledVersions(trial.InstalledVersions(getenv))
		require.NoError(t, err)
		return cfg, dir
	}
	planned, startersDir := copyOfMini()
	require.NoError(t, os.RemoveAll(startersDir))
	local, dir := copyOfMini()
	tools := workers.NewToolbox(nil, t.TempDir(), getenv, nil)
	defer tools.Close()
	tools.JoinFleet()
	tools.UseAgentFilesOf(local)
	check := func() error { return tools.Checks(planned, workers.Pools{Trial: 1})[1].Run(t.Context()) }
	require.ErrorContains(t, check(), "let trials read and run")
	other := planned
	other.Agent.Version = "sha-0"
	refusal := tools.Checks(other, workers.Pools{Trial: 1})[1].Run(t.Context())
	require.ErrorContains(t, refusal, "let trials read and run")
	require.NotContains(t, refusal.Error(), local.Agent.Version, "no file is read before its grant")

	needs, err := workers.AgentNeeds(local, getenv)
	require.NoError(t, err)
	record, err := trust.Open(dir, getenv)
	require.NoError(t, err)
	require.NoError(t, record.Add(needs.Grants()))
	require.NoError(t, check())

	script, moved := filepath.Join(dir, "mini.py"), filepath.Join(t.TempDir(), "mini.py")
	require.NoError(t, os.Rename(script, moved))
	require.NoError(t, os.Symlink(moved, script))
	require.ErrorContains(t, check(), "let trials read and run", "a link does not widen a grant")

	require.NoError(t, os.Remove(script))
	require.NoError(t, os.WriteFile(script, []byte("# Upgraded."), 0o644))
	require.ErrorContains(t, check(), "but the run needs "+planned.Agent.Version)
}
