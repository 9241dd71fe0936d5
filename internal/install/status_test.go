package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/skills"
)

// firstReleaseInstall is what the first release wrote for guard in an empty project.
var firstReleaseInstall = map[string]string{
	"CLAUDE.md":                             "<!-- guardsmith:begin warden -->\nLoad the guard.\n<!-- guardsmith:end warden -->\n",
	".claude/skills/warden/SKILL.md":        string(guard.Files[0].Data),
	".claude/skills/warden/policy/rules.md": "Be careful.\n",
	".claude/.guardsmith-install/installed.json": `{
 "format": 1,
 "guards": {
  "warden": {
   "files": "b73289b36ca2bb8e7c416d996a4a179605cecf01207671728ea3e96d96820bf8",
   "instruction": "d57679e76a8cd611b59b7d3681e18b963e576a047b17e9c0f6abf4636dc38d1b"
  }
 },
 "created": [
  "skills",
  ".",
  "../CLAUDE.md"
 ]
}`,
}

func statusOf(t *testing.T, target Target) []Status {
	t.Helper()
	guards, unreadable, err := List(Filter{Target: target})
	require.NoError(t, err)
	require.Empty(t, unreadable)
	return guards
}

func TestAnInstallOfTheFirstReleaseUpgradesAndUninstalls(t *testing.T) {
	for _, upgrade := range []skills.Bundle{{}, guard, guardNamed("warden", "Version two.")} {
		dir := write(t, t.TempDir(), firstReleaseInstall)
		status := statusOf(t, claudeIn(dir))[0]
		require.False(t, status.Edited)
		require.Contains(t, problemsText(status.Warnings), "no permission to read")
		if upgrade.Name != "" {
			plan := installs(t, claudeIn(dir), upgrade, "Load the guard.")
			require.Empty(t, plan.Backups)
			require.Len(t, plan.Permissions, 1)
			require.Empty(t, statusOf(t, claudeIn(dir))[0].Warnings)
		}
		require.Empty(t, uninstalls(t, claudeIn(dir), "").Backups)
		require.Equal(t, map[string]string{".": ""}, snapshot(t, dir))
	}
}

func TestOnlyARuleThatIsNeededIsGrantedAndOnlyOursIsTakenBack(t *testing.T) {
	const file, own = ".claude/settings.json", `{"permissions": {"allow": ["Read(~/.claude/skills/warden/**)"]}}`
	home := write(t, t.TempDir(), map[string]string{file: own})
	target := userOf(config.AgentClaudeCode, home)
	require.Empty(t, installs(t, target, guard, instruction).Permissions)
	uninstalls(t, target, "")
	require.Equal(t, own, snapshot(t, home)[file])

	write(t, home, map[string]string{file: `{"env": {"KEY": "secret"}}`})
	require.NotContains(t, installs(t, target, guard, instruction).Diff(), "secret")
	require.JSONEq(t, `{"env": {"KEY": "secret"}, `+own[1:], snapshot(t, home)[file])
	installs(t, target, skills.Bundle{Name: "warden", Files: guard.Files[:1]}, instruction)
	require.Equal(t, `{"env": {"KEY": "secret"}}`, snapshot(t, home)[file], "a guard of one file needs no rule")

	write(t, home, map[string]string{file: `{"permissions": {}, "permissions": {"allow": []}}`})
	installs(t, target, guard, instruction)
	require.Empty(t, statusOf(t, target)[0].Warnings, "the rule is under the repeated key that counts")

	for broken, cause := range map[string]string{"{ // mine\n}": "not valid JSON", "[]": "not a list", `{"permissions": {"allow": "Bash"}}`: "not a list", "\xff\xfe{\x00}\x00": "UTF-16"} {
		write(t, home, map[string]string{file: broken})
		require.Regexp(t, "no permission to read.*"+cause, refuses(t, target, guard, home))
		require.Equal(t, broken, snapshot(t, home)[file])
	}
}

func TestAgentsShareOneFolderUntilTheLastIsUninstalled(t *testing.T) {
	dir := t.TempDir()
	for _, agent := range []string{geminiName, codexName, openCodeName} {
		installs(t, projectOf(agent, dir), guard, instruction)
	}
	require.Len(t, statusOf(t, projectOf("", dir)), 3)
	require.Equal(t, 1, strings.Count(snapshot(t, dir)["AGENTS.md"], instruction))

	uninstalls(t, projectOf(codexName, dir), "")
	require.Contains(t, snapshot(t, dir)["AGENTS.md"], instruction)
	require.True(t, uninstalls(t, projectOf(codexName, dir), "warden").Empty())
	uninstalls(t, projectOf(openCodeName, dir), "")
	require.NoFileExists(t, filepath.Join(dir, "AGENTS.md"))
	require.Contains(t, snapshot(t, dir)["GEMINI.md"], instruction)
	require.FileExists(t, filepath.Join(dir, ".agents/skills/warden/SKILL.md"))
	uninstalls(t, projectOf(geminiName, dir), "")
	require.Equal(t, map[string]string{".": ""}, snapshot(t, dir))
}

func TestTheInstructionGoesIntoTheFileThatTheAgentReads(t *testing.T) {
	for _, c := range [][4]string{
		{codexName, "AGENTS.override.md", "Mine.", "AGENTS.override.md"},
		{openCodeName, "CLAUDE.md", "Mine.", "CLAUDE.md"},
		{geminiName, ".gemini/settings.json", `{"context": {"fileName": ["AGENTS.md"]}}`, "AGENTS.md"},
	} {
		dir := write(t, t.TempDir(), map[string]string{c[1]: c[2]})
		require.Equal(t, filepath.Join(dir, c[3]), installs(t, projectOf(c[0], dir), guard, instruction).InstructionFile)
	}
}

func TestStatusAndVerificationNoticeEdits(t *testing.T) {
	dir := t.TempDir()
	target := projectOf(config.AgentOpenClaw, dir)
	plan, err := Install(target, guard, instruction, skills.Origin{Search: "nightly"})
	require.NoError(t, err)
	require.NoError(t, plan.Apply())
	state := func() []any {
		status := statusOf(t, projectOf("", dir))[0]
		return []any{status.Source.Search, status.Edited, status.Files, status.Instruction}
	}
	failures := func(expected *skills.Bundle) string {
		v, err := Verify(t.Context(), target, "", expected, nil)
		require.NoError(t, err)
		require.False(t, v.OK || v.Started)
		return problemsText(v.Problems)
	}
	require.Equal(t, []any{"nightly", false, Unchanged, Unchanged}, state())
	require.Contains(t, failures(nil), "OpenClaw was not found")
	require.Contains(t, failures(new(guardNamed("warden", "Other."))), "not the one that was named")

	require.NoError(t, os.Remove(filepath.Join(plan.SkillDir, "policy/rules.md")))
	write(t, dir, map[string]string{"AGENTS.md": skills.InstructionBlock("warden", "Mine.")})
	require.Equal(t, []any{"nightly", true, Edited, Edited}, state())
	require.Regexp(t, "(?s)files were changed.*instruction was edited", failures(nil))
	write(t, dir, map[string]string{"AGENTS.md": ""})
	require.Equal(t, []any{"nightly", true, Edited, Missing}, state())
	require.Contains(t, failures(nil), "the instruction to load warden is missing")
}
