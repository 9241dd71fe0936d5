package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/skills"
)

const instruction = "Load the guard first.\nThen follow it."

func guardNamed(name, policy string) skills.Bundle {
	return skills.Bundle{Name: name, Files: []skills.File{
		{Path: "SKILL.md", Data: []byte("---\nname: " + name + "\ndescription: Guards.\n---\nRead policy/rules.md.\n")},
		{Path: "policy/rules.md", Data: []byte(policy + "\n")},
	}}
}

var guard = guardNamed("warden", "Be careful.")

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, file))
		} else {
			require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
	return dir
}

// snapshot has every file, link and folder under dir.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			all[name] = "-> " + target
		} else {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			all[name] = string(data)
		}
		return err
	}))
	return all
}

func installs(t *testing.T, target Target, guard skills.Bundle, instruction string) *Plan {
	t.Helper()
	plan, err := Install(target, guard, instruction, skills.Origin{})
	require.NoError(t, err)
	require.NoError(t, plan.Apply())
	return plan
}

// refuses returns why a guard is not installed, and checks that nothing under root changed.
func refuses(t *testing.T, target Target, guard skills.Bundle, root string) string {
	t.Helper()
	before := snapshot(t, root)
	_, err := Install(target, guard, instruction, skills.Origin{})
	require.Error(t, err)
	require.Equal(t, fault.Input, fault.ClassOf(err))
	require.NotEmpty(t, fault.FixOf(err))
	require.Equal(t, before, snapshot(t, root))
	return err.Error()
}

func uninstalls(t *testing.T, target Target, name string) *Plan {
	t.Helper()
	plan, err := Uninstall(target, name)
	require.NoError(t, err)
	require.NoError(t, plan.Apply())
	return plan
}

// projectOf is a project of a user whose HOME lies inside it, so that one snapshot shows both.
func projectOf(agent, dir string, env ...string) Target {
	target := userOf(agent, filepath.Join(dir, "home"), env...)
	target.User, target.Project = false, dir
	return target
}

func claudeIn(dir string) Target { return projectOf(config.AgentClaudeCode, dir) }

func userOf(agent, home string, env ...string) Target {
	return Target{Agent: agent, User: true, Getenv: func(name string) string {
		for _, pair := range append(env, "HOME="+home) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}}
}

func TestInstallKeepsTheUsersBytesAndUninstallRestoresThem(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"nothing":          {},
		"empty file":       {"CLAUDE.md": ""},
		"plain":            {"CLAUDE.md": "# Mine\n\nUse tabs.\n"},
		"no final newline": {"CLAUDE.md": "Use tabs."},
		"BOM and CRLF":     {"CLAUDE.md": "\ufeff# Mine\r\nUse tabs.\r\n"},
		"Latin-1":          {"CLAUDE.md": "Caf\xe9\n\n\n"},
		"link":             {"CLAUDE.md": "-> AGENTS.md", "AGENTS.md": "Shared.\n"},
		"only AGENTS.md":   {"AGENTS.md": "Shared.\n"},
		"other skills":     {".claude/skills/mine/SKILL.md": "mine"},
		"same name":        {".claude/skills/warden/SKILL.md": "mine", ".claude/skills/warden/notes": "too"},
		"Git":              {".git/HEAD": ""},
		"settings":         {"home/.claude/settings.json": "\ufeff{\r\n\t\"model\": \"m\"\r\n}"},
		"no rules":         {".git/HEAD": "", ".claude/settings.local.json": `{"permissions": {"allow": [ ]}}`},
		"rules":            {"home/.claude/settings.json": "{\n  \"permissions\": {\n    \"allow\": [\n      \"Bash(ls)\"\n    ]\n  }\n}\n"},
		"linked settings":  {"home/.claude/settings.json": "-> ../../kept.json", "kept.json": "{}"},
		"linked skill":     {".claude/skills/warden": "-> ../../kept", "kept/SKILL.md": "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, t.TempDir(), files)
			before := snapshot(t, dir)
			own, _ := os.ReadFile(filepath.Join(dir, "CLAUDE.md"))

			plan, err := Install(claudeIn(dir), guard, instruction, skills.Origin{})
			require.NoError(t, err)
			require.Contains(t, plan.Diff(), "+Load the guard first.")
			require.Contains(t, plan.Diff(), "+Be careful.")
			require.Contains(t, plan.Diff(), "+Read(/"+plan.SkillDir+"/**)")
			require.Equal(t, before, snapshot(t, dir), "planning writes nothing")

			require.NoError(t, plan.Apply())
			text, err := os.ReadFile(plan.InstructionFile)
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(string(text), string(own)))
			require.Contains(t, strings.ReplaceAll(string(text), "\r\n", "\n"), instruction)
			loaded, err := skills.Load(plan.SkillDir)
			require.NoError(t, err)
			require.Equal(t, guard.Hash(), loaded.Hash())

			require.True(t, installs(t, claudeIn(dir), guard, instruction).Empty())
			require.Empty(t, installs(t, claudeIn(dir), guardNamed("warden", "Be more careful."), "New words.").Backups)
			require.Contains(t, uninstalls(t, claudeIn(dir), "").Diff(), "-New words.")
			require.Equal(t, before, snapshot(t, dir))
			require.True(t, uninstalls(t, claudeIn(dir), "warden").Empty())
		})
	}
}

func TestBlocksComeOutInAnyOrderAndLeaveTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "é", "\n", "\r\n", "\r", " ", "\ufeff", "<!--", "\xff"})
		original := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), "")
		text, names := original, []string{"one", "two", "three"}
		for _, name := range names {
			text = withBlock(text, nil, skills.InstructionBlock(name, instruction))
		}
		require.True(t, strings.HasPrefix(text, original))
		for _, name := range rapid.Permutation(names).Draw(t, "order") {
			found, err := findBlock(text, name)
			require.NoError(t, err)
			require.Equal(t, skills.InstructionBlock(name, instruction), found.in(text))
			text = withoutBlock(text, found)
		}
		require.Equal(t, original, text)
	})
}

func TestEditsAreBackedUpAndLaterTextStays(t *testing.T) {
	dir := t.TempDir()
	installs(t, claudeIn(dir), guard, instruction)
	edited := "Above.\n\n" + skills.InstructionBlock("warden", "My wording.") + "Below.\n"
	write(t, dir, map[string]string{"CLAUDE.md": edited, ".claude/skills/warden/policy/rules.md": "My rules."})

	upgrade := installs(t, claudeIn(dir), guardNamed("warden", "Version two."), instruction)
	require.Len(t, upgrade.Backups, 2)
	files := snapshot(t, dir)
	require.Equal(t, "My rules.", files[".claude/.guardsmith-install/backups/warden.1/policy/rules.md"])
	require.Contains(t, files[".claude/.guardsmith-install/backups/warden.1.md"], "My wording.")
	require.Equal(t, "Version two.\n", files[".claude/skills/warden/policy/rules.md"])
	require.Equal(t, "Above.\n\n"+skills.InstructionBlock("warden", instruction)+"Below.\n", files["CLAUDE.md"])

	write(t, dir, map[string]string{".claude/skills/warden/extra.md": "Mine too."})
	uninstalls(t, claudeIn(dir), "")
	files = snapshot(t, dir)
	require.Equal(t, "Above.\nBelow.\n", files["CLAUDE.md"])
	require.Equal(t, "Mine too.", files[".claude/.guardsmith-install/backups/warden.2/extra.md"])
	require.NotContains(t, files, ".claude/skills/warden")
}

func TestACloneWithoutTheRecordIsStillInstalled(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"CLAUDE.md": "Mine.\n"})
	installs(t, claudeIn(dir), guard, instruction)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, ".claude/.guardsmith-install")))
	require.True(t, installs(t, claudeIn(dir), guard, instruction).Empty())
	require.NotEmpty(t, uninstalls(t, claudeIn(dir), "").Backups)
	require.Equal(t, "Mine.\n", snapshot(t, dir)["CLAUDE.md"])
}

func TestTwoAgentsShareALinkedInstructionFile(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"CLAUDE.md": "-> AGENTS.md", "AGENTS.md": "Shared.\n"})
	before, openClaw := snapshot(t, dir), projectOf(config.AgentOpenClaw, dir)
	installs(t, claudeIn(dir), guard, instruction)
	installs(t, openClaw, guard, instruction)
	uninstalls(t, claudeIn(dir), "")
	require.Equal(t, 1, strings.Count(snapshot(t, dir)["AGENTS.md"], instruction))
	require.True(t, uninstalls(t, claudeIn(dir), "").Empty())
	uninstalls(t, openClaw, "")
	require.Equal(t, before, snapshot(t, dir))
}

func TestSeveralGuardsMustBeNamed(t *testing.T) {
	dir := t.TempDir()
	installs(t, claudeIn(dir), guard, instruction)
	installs(t, claudeIn(dir), guardNamed("second", "Also."), instruction)
	_, err := Uninstall(claudeIn(dir), "")
	require.ErrorContains(t, err, "second, warden")
	uninstalls(t, claudeIn(dir), "warden")
	uninstalls(t, claudeIn(dir), "")
	require.Equal(t, map[string]string{".": ""}, snapshot(t, dir))
}

func TestUserScopeFollowsEachAgentsSettings(t *testing.T) {
	const openClawConfig = "{ // workspace: \"/old\"\n url: 'http://x.invalid', agents: {defaults: {\"workspace\": '~/work'}}, }"
	for _, c := range []struct {
		agent, env, config, skill, file string
	}{
		{config.AgentClaudeCode, "", "", ".claude/skills/warden", ".claude/CLAUDE.md"},
		{config.AgentClaudeCode, "CLAUDE_CONFIG_DIR=~/a/b", "", "a/b/skills/warden", "a/b/CLAUDE.md"},
		{codexName, "", "", ".agents/skills/warden", ".codex/AGENTS.md"},
		{codexName, "CODEX_HOME=~/cx", "", ".agents/skills/warden", "cx/AGENTS.md"},
		{openCodeName, "", "", ".agents/skills/warden", ".config/opencode/AGENTS.md"},
		{geminiName, "", "", ".agents/skills/warden", ".gemini/GEMINI.md"},
		{config.AgentOpenClaw, "", "", ".openclaw/skills/warden", ".openclaw/workspace/AGENTS.md"},
		{config.AgentOpenClaw, "OPENCLAW_PROFILE=lab", "", ".openclaw-lab/skills/warden", ".openclaw-lab/workspace/AGENTS.md"},
		{config.AgentOpenClaw, "", openClawConfig, ".openclaw/skills/warden", "work/AGENTS.md"},
	} {
		home := t.TempDir()
		if c.config != "" {
			write(t, home, map[string]string{".openclaw/openclaw.json": c.config})
		}
		before, target := snapshot(t, home), userOf(c.agent, home, c.env)
		installs(t, target, guard, instruction)
		require.Contains(t, snapshot(t, home), c.skill+"/SKILL.md")
		require.Contains(t, snapshot(t, home)[c.file], instruction)
		uninstalls(t, target, "")
		require.Equal(t, before, snapshot(t, home))
	}
}

func TestBadInputIsRefusedAndNothingIsWritten(t *testing.T) {
	begin, _ := skills.InstructionMarkers("warden")
	openClawUser := func(dir string) Target { return userOf(config.AgentOpenClaw, dir) }
	for want, c := range map[string]struct {
		files  map[string]string
		target func(string) Target
	}{
		"CLAUDE.md:2: the markers": {map[string]string{"CLAUDE.md": "Mine.\n" + begin + "\nMine too.\n"}, claudeIn},
		"UTF-16":                   {map[string]string{"CLAUDE.md": "\xff\xfeh\x00i\x00"}, claudeIn},
		"leads nowhere":            {map[string]string{"CLAUDE.md": "-> gone"}, claudeIn},
		"not a regular file":       {map[string]string{"CLAUDE.md/x": ""}, claudeIn},
		"a folder of its own":      {map[string]string{".claude/.guardsmith-install/original": "-> ../.."}, claudeIn},
		"newer Guardsmith":         {map[string]string{".claude/.guardsmith-install/installed.json": `{"format": 2}`}, claudeIn},
		"one plain workspace":      {map[string]string{".openclaw/openclaw.json": `{a: {workspace: "~/a"}, b: {workspace: "~/b"}}`}, openClawUser},
		"does not exist":           {nil, func(dir string) Target { return claudeIn(dir + "/typo") }},
		`the agent "builtin"`:      {nil, func(dir string) Target { return Target{Agent: "builtin", Project: dir} }},
		"either in one project":    {nil, func(string) Target { return claudeIn("") }},
	} {
		dir := write(t, t.TempDir(), c.files)
		before := snapshot(t, dir)
		_, err := Install(c.target(dir), guard, instruction, skills.Origin{})
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
		require.NotEmpty(t, fault.FixOf(err))
		require.Equal(t, before, snapshot(t, dir))
	}
	_, err := Uninstall(claudeIn(t.TempDir()), "../elsewhere")
	require.ErrorContains(t, err, "cannot be a guard's name")
	_, err = Install(claudeIn(t.TempDir()), guardNamed("Not_Valid", ""), instruction, skills.Origin{})
	require.ErrorContains(t, err, "SKILL.md:2")
}

func TestAStalePlanIsNotApplied(t *testing.T) {
	dir := t.TempDir()
	plan, err := Install(claudeIn(dir), guard, instruction, skills.Origin{})
	require.NoError(t, err)
	write(t, dir, map[string]string{"CLAUDE.md": "Written meanwhile."})
	require.ErrorContains(t, plan.Apply(), "changed meanwhile")
	require.Equal(t, map[string]string{".": "", "CLAUDE.md": "Written meanwhile."}, snapshot(t, dir))
}
