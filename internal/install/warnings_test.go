package install

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/skills"
)

func TestWarningsNameWhatInAGuardKeepsItFromAnAgent(t *testing.T) {
	with := func(path, text string) skills.Bundle {
		return skills.Bundle{
			Name:  "warden",
			Files: append(slices.Clone(guard.Files), skills.File{Path: path, Data: []byte(text)}),
		}
	}
	withBody := func(text string) skills.Bundle {
		return skills.Bundle{
			Name:  "warden",
			Files: []skills.File{{Path: "SKILL.md", Data: slices.Concat(guard.Files[0].Data, []byte(text))}},
		}
	}
	for want, guard := range map[string]skills.Bundle{
		"SKILL.md:4: with disable-model-invocation": withFields("disable-model-invocation: true"),
		"only in lower case":                        withFields("License: MIT"),
		"leads to no file":                          withBody("[rules](gone.md)\n"),
		"does not read this name as text":           guardNamed("123", "Be careful."),
		"keeps the name synced":                     guardNamed("synced", "Be careful."),
		"SKILL.md:4: Claude Code ends":              withFields("license: a --- b"),
		"with paths":                                withFields("paths: [src/**]"),
		"with hooks":                                withFields("hooks:\n  Stop: []"),
		"another model":                             withFields("model: haiku"),
		"does not meet its requires":                withFields(`metadata: {"openclaw": {"requires": {"bins": ["uv"]}}}`),
		"SKILL.md:7: Claude Code takes":             withBody("\nBeware of !`date` in a skill.\n"),
		"when it compacts":                          withBody(strings.Repeat("word ", 5000)),
		"so OpenClaw does not list":                 withBody(strings.Repeat("word ", 52_000)),
		"long.md: over 40000 bytes":                 with("long.md", strings.Repeat("a\n", 2001)),
		"wide.md:2: OpenCode":                       with("wide.md", "\n"+strings.Repeat("a", 2001)),
		"allow_implicit_invocation is fal":          with("agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n"),
	} {
		require.Contains(t, problemsText(Warnings(guard, "", "")), want)
	}
	require.Empty(t, Warnings(skills.Seed(), "", ""))
	require.Empty(
		t,
		Warnings(
			withFields("disable-model-invocation: false\npaths: []\nmodel: inherit\nmetadata: {openclaw: {emoji: x}}"),
			"",
			"",
		),
	)
	require.Empty(t, Warnings(withFields("paths: src/**"), "", config.AgentOpenClaw))
}

func TestAnInstallIsRefusedWhereItCannotWorkAndWarnsWhereItMayNot(t *testing.T) {
	const claude, openClaw = ".claude/settings.json", ".openclaw/openclaw.json"
	const namesake = "---\nname: warden\ndescription: Older.\n---\nOlder.\n"
	onlyWarned := []string{"", "in permissions.ask", "may cut the instruction", "needs ripgrep"}
	for _, c := range []struct{ agent, file, text, want string }{
		{config.AgentClaudeCode, claude, `{"skillOverrides": {"warden": "name-only"}}`, "skillOverrides"},
		{config.AgentClaudeCode, claude, `{"permissions": {"deny": ["Skill(warden)"]}}`, "Skill(warden) in permissions.deny"},
		{config.AgentClaudeCode, claude, `{"permissions": {"ask": ["Read(~/.claude/**)"]}}`, "in permissions.ask"},
		{config.AgentClaudeCode, claude, `{"permissions": {"blockReadsOutsideWorkingDirectories": true}}`, "blockReads"},
		{config.AgentClaudeCode, claude, `{"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}`, "DISABLE_CLAUDE_MDS"},
		{config.AgentClaudeCode, claude, `{"model": }`, "not valid JSON"},
		{config.AgentClaudeCode, claude, `{"skillOverrides": {"b": "off"}, "permissions": {"deny": ["Read(~/.claude/*.json)", "Skill(b)"]}}`, ""},
		{config.AgentOpenClaw, openClaw, `{skills: {entries: {warden: {enabled: false}}}}`, "enabled is false"},
		{config.AgentOpenClaw, openClaw, `{agents: {entries: {main: {skills: []}}}}`, "list of skills lacks warden"},
		{config.AgentOpenClaw, openClaw, `{agents: {defaults: {contextInjection: "never"}}}`, "contextInjection"},
		{config.AgentOpenClaw, openClaw, `{tools: {deny: ["read"]}}`, "tools.deny"},
		{config.AgentOpenClaw, openClaw, `{agents: {defaults: {skills: ["warden"]}}}`, ""},
		{config.AgentOpenClaw, ".openclaw/workspace/AGENTS.md", strings.Repeat("a", 20_000), "may cut the instruction"},
		{config.AgentOpenClaw, ".openclaw/workspace/skills/warden/SKILL.md", "Another.", "other skill of the same name"},
		{codexName, ".codex/config.toml", "[[skills.config]]\npath = '~/.agents/skills/warden/SKILL.md'\nenabled = false", "switches warden off"},
		{openCodeName, ".config/opencode/opencode.json", `{"permission": {"skill": {"*": "deny"}}}`, "deny the guard"},
		{openCodeName, ".profile", "", "needs ripgrep"},
		{openCodeName, ".cache/opencode/bin/rg", "", ""},
		{geminiName, ".gemini/settings.json", `{"skills": {"disabled": ["warden"]}}`, "switches warden off"},
		{geminiName, ".gemini/settings.json", `{"skills": {"enabled": false}}`, "lists no skill"},
		{geminiName, ".agents/skills/older/SKILL.md", namesake, "other skill of the same name"},
		{codexName, ".codex/config.toml", "skills.include_instructions = false", "lists no skill"},
		{codexName, ".codex/config.toml", "model = ", "cannot be read"},
		{codexName, ".codex/skills/warden/SKILL.md", namesake, "other skill of the same name"},
		{codexName, ".agents/skills/team/older/SKILL.md", namesake, "other skill of the same name"},
		{codexName, ".agents/skills/warden/SKILL.md", namesake, ""},
		{openCodeName, ".claude/skills/warden/SKILL.md", namesake, "other skill of the same name"},
		{config.AgentOpenClaw, ".agents/skills/warden.bak/SKILL.md", namesake, "other skill of the same name"},
	} {
		home := write(t, t.TempDir(), map[string]string{c.file: c.text})
		if !slices.Contains(onlyWarned, c.want) {
			require.Contains(t, refuses(t, userOf(c.agent, home), guard, home), c.want)
			continue
		}
		plan, err := Install(userOf(c.agent, home), guard, instruction, skills.Origin{})
		require.NoError(t, err)
		require.Contains(t, problemsText(plan.Warnings), c.want)
		require.Equal(t, c.want == "", len(plan.Warnings) == 0, c.text)
	}
	dir := write(t, t.TempDir(), map[string]string{"AGENTS.md": strings.Repeat("a", codexCap)})
	require.Contains(t, refuses(t, projectOf(codexName, dir), guard, dir), "Codex cuts this file")
	require.Contains(t, refuses(t, claudeIn(dir), withFields("paths: src/**"), dir), "with paths")
}
