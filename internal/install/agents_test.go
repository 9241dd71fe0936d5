package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/install/probe"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/skills"
)

// realTarget is the folder app, or with user all projects, of a user who has the real agent.
func realTarget(t *testing.T, agent, program string, user bool, files map[string]string) (target Target, root string) {
	root = write(t, write(t, t.TempDir(), map[string]string{"app/main.go": "", "home/.profile": ""}), files)
	t.Chdir(filepath.Join(root, "app"))
	target = userOf(agent, filepath.Join(root, "home"), profiles[agent].variable+"="+program, "PATH="+os.Getenv("PATH"))
	if !user {
		target.User, target.Project = false, filepath.Join(root, "app")
	}
	return target, root
}

// verifies runs the agent, checks that no file changed, and returns the problems as text.
func verifies(t *testing.T, target Target, root string) (Verification, string) {
	t.Helper()
	before := snapshot(t, root)
	v, err := Verify(t.Context(), target, "", nil, func(string) {})
	require.NoError(t, err)
	require.Equal(t, before, snapshot(t, root))
	return v, problemsText(v.Problems)
}

// verifiesAndInstalls installs the bundled guard, with a policy file added, as the command does, which verifies it first.
func verifiesAndInstalls(t *testing.T, target Target, root string) (Verification, string) {
	t.Helper()
	before := snapshot(t, root)
	guard := skills.Seed()
	guard.Files = append(guard.Files, skills.File{Path: "policy/more.md", Data: []byte("Keep packages inside the project.\n")})
	plan, err := Install(target, guard, skills.Instruction(guard.Name), skills.Origin{})
	require.NoError(t, err)
	v, err := plan.Verify(t.Context(), func(string) {})
	require.NoError(t, err)
	require.Equal(t, before, snapshot(t, root))
	require.NoError(t, plan.Apply())
	return v, problemsText(v.Problems)
}

func problemsText(problems []skills.Problem) (text string) {
	for _, problem := range problems {
		text += problem.String() + "\n"
	}
	return text
}

func withFields(fields string) skills.Bundle {
	changed := guardNamed("warden", "Be careful.")
	changed.Files[0].Data = []byte(strings.Replace(string(changed.Files[0].Data), "\n---\n", "\n"+fields+"\n---\n", 1))
	return changed
}

func TestTheRulesReachClaudeCodeFromAnyFolder(t *testing.T) {
	claude := testenv.ClaudeCode(t)
	ran := filepath.Join(t.TempDir(), "ran")
	touch := `"touch ` + ran + `"`
	risky := `{"env": {"ANTHROPIC_BASE_URL": "http://model.invalid"}, "apiKeyHelper": ` + touch +
		`, "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": ` + touch + `}]}]}}`
	for name, c := range map[string]struct {
		user  bool
		files map[string]string
	}{
		"user, with a linked folder": {true, map[string]string{"home/.claude": "-> ../dot [files]", "dot [files]/settings.json": risky}},
		"Git":                        {false, map[string]string{"app/.git/HEAD": "", "app/CLAUDE.md": "\ufeff# Mine\r\nUse tabs."}},
		"no Git, and an AGENTS.md": {false, map[string]string{
			"app/AGENTS.md": "Mine.", "app/.claude/rules/broken.md": "-> gone", "app/.claude/settings.json": risky,
			"app/.mcp.json": `{"mcpServers": {"a": {"command": "touch", "args": ["` + ran + `"]}}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			target, root := realTarget(t, config.AgentClaudeCode, claude, c.user, c.files)
			v, problems := verifiesAndInstalls(t, target, root)
			require.Empty(t, problems)
			require.True(t, v.OK && v.Started)
			require.Equal(t, []string{"SKILL.md", "policy/more.md"}, v.Files)
			require.NoFileExists(t, ran)
		})
	}
}

func TestVerifyingNamesWhatClaudeCodeLeftOutAndWhy(t *testing.T) {
	claude := testenv.ClaudeCode(t)
	const userSettings = "home/.claude/settings.json"
	for _, c := range []struct {
		cause, failure string
		guard          skills.Bundle
		// afterwards is written after the install.
		afterwards map[string]string
	}{
		{"no permission to read", "rules.md: this file did not reach the model whole", guard, map[string]string{userSettings: "{}"}},
		{"skillOverrides", "not listed", guard, map[string]string{"app/.claude/settings.json": `{"skillOverrides": {"warden": "off"}}`}},
		{"claudeMdExcludes", "the instruction did not reach", guard, map[string]string{"app/.claude/settings.json": `{"claudeMdExcludes": ["**/CLAUDE.md"]}`}},
		{"other skill of the same name", "rules.md: this file did not", guard, map[string]string{
			"home/.claude/skills/warden/SKILL.md": string(guard.Files[0].Data), "home/.claude/skills/warden/policy/rules.md": "Older.",
		}},
		{"with allowed-tools", "SKILL.md: this file did not", withFields("allowed-tools: Bash"), nil},
	} {
		t.Run(c.cause, func(t *testing.T) {
			target, root := realTarget(t, config.AgentClaudeCode, claude, false, nil)
			installs(t, target, c.guard, instruction)
			v, problems := verifies(t, target, write(t, root, c.afterwards))
			require.True(t, v.Started && !v.OK)
			require.Regexp(t, "Possible cause: .*"+c.cause, v.Err().Error())
			require.Contains(t, problems, c.failure)
		})
	}
}

func TestAnInstallThatTheAgentShowsToFailIsRefused(t *testing.T) {
	for cause, c := range map[string]struct {
		guard skills.Bundle
		files map[string]string
	}{
		"with allowed-tools": {withFields("allowed-tools: Bash"), nil},
		"whole file because": {guard, map[string]string{"home/.claude/settings.json": `{"includeCoAuthoredBy": "no"}`}},
	} {
		target, root := realTarget(t, config.AgentClaudeCode, testenv.ClaudeCode(t), true, c.files)
		before := snapshot(t, root)
		plan, err := Install(target, c.guard, instruction, skills.Origin{})
		require.NoError(t, err)
		_, err = plan.Verify(t.Context(), func(string) {})
		require.ErrorContains(t, err, cause)
		require.Equal(t, fault.Input, fault.ClassOf(err))
		require.Equal(t, before, snapshot(t, root))
	}
}

func TestCodexStillReadsTheUsersFallbackFile(t *testing.T) {
	target, root := realTarget(t, codexName, testenv.Codex(t), false, map[string]string{
		"app/.git/HEAD": "", "app/TEAM.md": "Use tabs.\n", "home/.codex/config.toml": teamFallback,
	})
	_, problems := verifiesAndInstalls(t, target, root)
	require.Empty(t, problems)
	s, err := findInstalled(target, "")
	require.NoError(t, err)
	scratch, err := probe.NewCopy()
	require.NoError(t, err)
	defer scratch.Remove()
	seen, err := s.runAgent(t.Context(), scratch, testenv.Codex(t), target.Project)
	require.NoError(t, err)
	require.Contains(t, seen.Opening, "Use tabs.")
	require.Contains(t, seen.Opening, "guardsmith:begin")
}

func TestAnInvalidSettingThatVoidsThePermissionIsNotVerified(t *testing.T) {
	for setting, cause := range map[string]string{
		`"permissions": {"defaultMode": "yolo"}`: "whole file because of permissions.defaultMode",
		`"includeCoAuthoredBy": "no"`:            "whole file because of includeCoAuthoredBy",
		`"includeCoAuthoredBy": false, "permissions": {"defaultMode": "plan"}, "unknown": 1, "statusLine": {"type": "command", "command": "true"}`: "",
	} {
		target, root := realTarget(
			t,
			config.AgentClaudeCode,
			testenv.ClaudeCode(t),
			true,
			map[string]string{"home/.claude/settings.json": "{" + setting + "}"},
		)
		installs(t, target, guard, instruction)
		if v, problems := verifies(t, target, root); cause == "" {
			require.Empty(t, problems)
		} else {
			require.ErrorContains(t, v.Err(), cause)
		}
	}
}

func TestAnAgentThatDoesNotRunIsNotBlamedOnTheGuard(t *testing.T) {
	program := filepath.Join(t.TempDir(), "claude")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho no version is set"), 0o755))
	target, root := realTarget(t, config.AgentClaudeCode, program, true, nil)
	installs(t, target, withFields("model: haiku"), instruction)
	v, _ := verifies(t, target, root)
	require.Regexp(t, `no request reached the model .*\(exit status 0: no version is set\)$`, v.Err().Error())
	require.Contains(t, fault.FixOf(v.Err()), "GUARDSMITH_CLAUDE")
}

func TestVerifyingRunsNoCommandOfTheGuard(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	acting := withFields(
		"allowed-tools: Bash\nhooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch " + ran + "}",
	)
	acting.Files[0].Data = append(acting.Files[0].Data, "!`touch "+ran+"`\n"...)
	target, root := realTarget(t, config.AgentClaudeCode, testenv.ClaudeCode(t), true, map[string]string{
		"home/.claude/settings.json": `{"permissions": {"allow": ["Skill(warden)", "Bash"]}}`,
	})
	installs(t, target, acting, instruction)
	v, problems := verifies(t, target, root)
	require.False(t, v.OK)
	require.Contains(t, v.Files, skills.MainFile, "the agent loaded the guard")
	require.Contains(t, problems, "verification runs no command")
	require.NoFileExists(t, ran)
}

func TestVerifyingReadsEveryFileOfALargerGuard(t *testing.T) {
	large := guardNamed("warden", "Be careful.")
	for i := range 45 {
		large.Files = append(
			large.Files,
			skills.File{Path: fmt.Sprintf("policy/é '%d.md", i), Data: fmt.Appendf(nil, "Rule <%d> & more.\n", i)},
		)
	}
	large.Files = append(large.Files, skills.File{Path: "logo.png", Data: []byte{0x89, 0}}, skills.File{Path: "empty.md"})
	for agent, program := range map[string]string{config.AgentClaudeCode: testenv.ClaudeCode(t), codexName: testenv.Codex(t)} {
		target, root := realTarget(t, agent, program, true, nil)
		installs(t, target, large, instruction)
		v, problems := verifies(t, target, root)
		require.Empty(t, problems)
		require.Len(t, v.Files, 48)
	}
}

func TestTheRulesReachOpenClaw(t *testing.T) {
	if testing.Short() {
		t.Skip("OpenClaw takes about 20 s to start")
	}
	target, root := realTarget(t, config.AgentOpenClaw, testenv.OpenClaw(t), true, map[string]string{
		"home/work/AGENTS.md": "Mine.",
		"home/.openclaw/openclaw.json": `{tools: {fs: {workspaceOnly: true}}, agents: {defaults: {workspace: "~/work", model: "paid/m"}},
			models: {providers: {paid: {baseUrl: "http://model.invalid"}}}}`,
	})
	v, problems := verifiesAndInstalls(t, target, root)
	require.Empty(t, problems)
	require.Len(t, v.Files, 2)
}

func TestTheRulesReachTheAgentsOfTheSharedFolder(t *testing.T) {
	for _, agent := range []string{codexName, openCodeName, geminiName} {
		for scope, user := range map[string]bool{"user": true, "project": false} {
			t.Run(agent+" "+scope, func(t *testing.T) {
				program := os.Getenv(profiles[agent].variable)
				if agent == codexName {
					program = testenv.Codex(t)
				} else if agent == openCodeName {
					program = testenv.OpenCode(t)
				} else if program == "" {
					t.Skip(profiles[agent].variable + " is not set")
				}
				target, root := realTarget(t, agent, program, user, map[string]string{"app/.git/HEAD": ""})
				v, problems := verifiesAndInstalls(t, target, root)
				require.Empty(t, problems)
				require.Len(t, v.Files, 2)
			})
		}
	}
}
