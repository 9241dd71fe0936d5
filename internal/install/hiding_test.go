package install

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/skills"
)

const teamFallback = `project_doc_fallback_filenames = ["MISSING.md", "../outside.md", "TEAM.md"]`

func TestAUsersOlderGuardMustBeUpgradedFirst(t *testing.T) {
	for _, agent := range []string{config.AgentClaudeCode, codexName, openCodeName} {
		dir := t.TempDir()
		user, project, newer := userOf(
			agent,
			filepath.Join(dir, "home"),
		), projectOf(
			agent,
			dir,
		), guardNamed(
			"warden",
			"Newer.",
		)
		installs(t, user, guard, instruction)
		require.Contains(t, refuses(t, project, newer, dir), "other skill of the same name")
		installs(t, user, newer, instruction)
		installs(t, project, newer, instruction)
	}
}

func TestALinkToTheGuardsOwnFolderHidesNothing(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"home/.claude/skills": "-> ../../.claude/skills"})
	installs(t, claudeIn(dir), guard, instruction)
	installs(t, claudeIn(dir), guardNamed("warden", "Newer."), instruction)
}

func TestAProjectsOwnCodexConfigCountsOnceItIsTrusted(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"TEAM.md": "Mine.\n", ".codex/config.toml": teamFallback})
	target := projectOf(codexName, dir)
	require.Contains(t, refuses(t, target, guard, dir), "would stop Codex from reading")

	write(t, dir, map[string]string{"home/.codex/config.toml": fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", dir)})
	require.Equal(t, filepath.Join(dir, "TEAM.md"), installs(t, target, guard, instruction).InstructionFile)

	require.NoError(t, os.Remove(filepath.Join(dir, ".codex/config.toml")))
	uninstalls(t, target, "")
	require.Equal(t, "Mine.\n", snapshot(t, dir)["TEAM.md"], "the record knows the file that the config no longer names")
}

func TestAnInstallHidesNoFileFromAnotherAgent(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"TEAM.md": "Mine.", "home/.codex/config.toml": teamFallback})
	for _, agent := range []string{config.AgentOpenClaw, openCodeName} {
		require.Contains(t, refuses(t, projectOf(agent, dir), guard, dir), "would stop Codex from reading")
	}
	dir = write(t, t.TempDir(), map[string]string{"CLAUDE.md": "Mine.", "opencode.json": "{}"})
	require.Contains(t, refuses(t, projectOf(codexName, dir), guard, dir), "would stop OpenCode from reading")
}

func TestEveryAgentCanBeInstalledInOneProjectInEitherOrder(t *testing.T) {
	agents := Agents()
	for first := range agents {
		dir := write(
			t,
			t.TempDir(),
			map[string]string{"home/.config/opencode/opencode.json": "{}", "home/.cache/opencode/bin/rg": ""},
		)
		for _, agent := range append(agents[first:len(agents):len(agents)], agents[:first]...) {
			installs(t, projectOf(agent, dir), guard, instruction)
		}
		for _, agent := range agents {
			installs(t, projectOf(agent, dir), guard, instruction)
		}
		for _, status := range statusOf(t, projectOf("", dir)) {
			require.Empty(t, status.Warnings, "%s, with %s first", status.Agent, agents[first])
			require.False(t, status.Edited)
		}
	}
}

func TestAnInstallMovesTheInstructionToTheFileThatIsRead(t *testing.T) {
	for _, c := range []struct {
		agent, warning, from, to string
		later                    map[string]string
	}{
		{codexName, "stops Codex from reading", "AGENTS.md", "TEAM.md", map[string]string{"TEAM.md": "Mine.\n", "home/.codex/config.toml": teamFallback}},
		{codexName, "instead of this file", "AGENTS.md", "AGENTS.override.md", map[string]string{"AGENTS.override.md": "Mine.\n"}},
		{openCodeName, "stops OpenCode from reading", "AGENTS.md", "CLAUDE.md", map[string]string{"CLAUDE.md": "Mine.\n"}},
		{config.AgentClaudeCode, "stops Claude Code from reading", "CLAUDE.md", ".claude/rules/guardsmith.md", map[string]string{"AGENTS.md": "Mine.\n"}},
	} {
		dir := write(t, t.TempDir(), map[string]string{"home/.cache/opencode/bin/rg": ""})
		want := snapshot(t, write(t, write(t, t.TempDir(), map[string]string{"home/.cache/opencode/bin/rg": ""}), c.later))
		target := projectOf(c.agent, dir)
		installs(t, target, guard, instruction)
		write(t, dir, c.later)
		require.Contains(t, problemsText(statusOf(t, target)[0].Warnings), c.warning)

		failsAtEveryStep(t, dir, func() (*Plan, error) { return Install(target, guard, instruction, skills.Origin{}) })
		require.Empty(t, statusOf(t, target)[0].Warnings)
		require.NoFileExists(t, filepath.Join(dir, c.from))
		require.Contains(t, snapshot(t, dir)[c.to], instruction)
		uninstalls(t, target, "")
		require.Equal(t, want, snapshot(t, dir))
	}
}
