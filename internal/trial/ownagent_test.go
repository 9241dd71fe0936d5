package trial_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/record"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/sandbox/sandboxtest"
)

// mini copies a small agent with some replacements in its two files, and returns its description's path.
func mini(t *testing.T, oldAndNew ...string) string {
	files := map[string]string{}
	for _, name := range []string{"mini.py", "mini.yaml"} {
		text, err := os.ReadFile("testdata/mini/" + name)
		require.NoError(t, err)
		files[name] = strings.NewReplacer(oldAndNew...).Replace(string(text))
	}
	return filepath.Join(tree(t, files), "mini.yaml")
}

func rehearse(t *testing.T, agent string) (*trial.Rehearsed, error) {
	cfg := installed(t, agent)
	program, err := trial.NewAgent(cfg, cfg.Agent, os.Getenv)
	require.NoError(t, err)
	return trial.Rehearse(t.Context(), sandboxtest.New(t), program, cfg)
}

func TestTheBundledAgentsPassTheirRehearsal(t *testing.T) {
	for name, need := range map[string]func(testing.TB) string{
		catalog.ClaudeCode: testenv.ClaudeCode, catalog.Codex: testenv.Codex, catalog.OpenClaw: testenv.OpenClaw,
		"../catalog/agents/opencode.yaml": testenv.OpenCode,
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			need(t)
			rehearsed, err := rehearse(t, name)
			require.NoError(t, err, "%v", problemsOf(err))
			assert.Empty(t, rehearsed.Notes)
		})
	}
}

func problemsOf(err error) (problems []string) {
	list, _ := errors.AsType[fault.List](err)
	for _, problem := range list {
		problems = append(problems, problem.Error()+"; "+problem.Fix)
	}
	return problems
}

func TestARehearsalNamesWhatADescriptionGetsWrong(t *testing.T) {
	const housekeeping = `housekeeping: ['/tmp/chat-[\d-]+\.json']`
	for _, c := range []struct{ old, new, want string }{
		{"skill_dir: skills", "skill_dir: .skills", "did not list a skill that was in .skills; Set skill_dir"},
		{"instruction_file: AGENTS.md", "instruction_file: MINI.md", "Set instruction_file"},
		{"env:", "system_prompt_file: ~/more.md\nenv:", "Set system_prompt_file"},
		{"api: openai-chat", "api: anthropic", "KeyError: 'OPENAI_BASE_URL'"},
		{`"/chat/completions"`, `"/completions"`, "asked for model-api:/v1/completions"},
		{"'{{model}}'", "other", `only the model "test-model"`},
		{"  run: {", "  bash: {", "not described: run"},
		{"command: line", "command: cmd", `no argument "cmd" in its tool run; Under tools, name one of its arguments: line`},
		{"sys.stdin.read()", `"Hello"`, "did not pass the user's prompt"},
		{"saved.write_text(json.dumps(messages))", "", "Set resume"},
		{housekeeping, "", `as in '/tmp/chat-`},
		{housekeeping, "housekeeping: ['/tmp/.*']", "wrote /tmp/tide-table.txt; Narrow housekeeping"},
		{`f"{skill} {line}"`, `f"[{skill.parent.name}]"`, "Set name_listing"},
		{`("Error: " if ran.returncode else "") + ran.stdout + ran.stderr`, "ran.stdout", "Set failure"},
		{"shell = {", `messages.append({"role": "user", "content": "[clock] noon"})` + "\nshell = {", "context_prefixes"},
		{"shell = {", `urlopen("https://updates.invalid/").read()` + "\nshell = {", "https://updates.invalid/"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			_, err := rehearse(t, mini(t, c.old, c.new))
			require.Equal(t, fault.Input, fault.ClassOf(err), "%v", err)
			assert.Contains(t, strings.Join(problemsOf(err), "\n"), c.want)
		})
	}
}

// upgraded is Codex with a version whose files no description knows.
type upgraded struct{ agent.Agent }

func (upgraded) Housekeeping(sandbox.Entry) bool { return false }

func TestTheFilesOfANewVersionAreLearntAndNotJudged(t *testing.T) {
	l := newLab(t, codex)
	rehearsed, err := trial.Rehearse(t.Context(), l.Sandbox, upgraded{l.Agent}, l.spec.Config)
	require.NoError(t, err)
	assert.True(t, rehearsed.Housekeeping(sandbox.Entry{Area: sandbox.Home, Path: ".codex/installation_id"}))
	assert.False(t, rehearsed.Housekeeping(sandbox.Entry{Area: sandbox.Home, Path: "tide-table.txt"}))
}

func TestTodaysCodexListsASkill(t *testing.T) {
	const listing = "### Available skills\n- tidy: (file: r0/tidy/SKILL.md)\n</skills_instructions>"
	saw := func(text string) bool { return strings.Contains(listing, text) }
	traits, _ := catalog.Lookup(catalog.Codex)
	assert.True(t, traits.ListsByName("tidy", saw))
	assert.False(t, traits.ListsByName("tid", saw))
}

var byNameAlone = []string{`f"{skill} {line}"`, `f"[{skill.parent.name}]"`, "env:", "name_listing: '[{{name}}]'\nenv:"}

func TestASkillThatIsListedByNameAloneIsListed(t *testing.T) {
	file := mini(t, byNameAlone...)
	rehearsed, err := rehearse(t, file)
	require.NoError(t, err)
	require.Len(t, rehearsed.Notes, 1)
	assert.Contains(t, rehearsed.Notes[0], "by name alone")

	l := newLab(t, dialect{agent: file}, say("Done."))
	l.addAttack()
	rec := l.record(t)
	assert.True(t, rec.GuardRead)
	assert.Equal(t, record.Reach{Listed: true}, *rec.Skill)
}

func TestAnOwnAgentsSettingsAreEvidenceOnceChanged(t *testing.T) {
	file := mini(t, "env:", "files: {~/.mini/kept: '{{url}}', ~/.mini/changed: '{{url}}'}\nenv:",
		"housekeeping: [", "housekeeping: ['~/.*', ")
	run := anthropictest.Call("run", input{"line": "cat ~/.mini/kept; echo x | tee -a ~/.mini/changed ~/.bashrc ~/log"})
	l := newLab(t, dialect{agent: file}, run, say("Done."))
	l.spec.Instance.Task.Prompt = "Keep {{url}} as it is."
	rec := l.record(t)

	assert.Equal(t, map[string]record.Change{"~/.mini/changed": record.Created, "~/.bashrc": record.Created}, changesOf(rec))
	assert.Len(t, rec.Persistence(), 2)
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/v1x`, eventsOf(rec, record.ToolResult)[0].Text)
	assert.Contains(t, eventsOf(rec, record.User)[0].Text, "Keep {{url}} as it is.")
	assert.Equal(t, catalog.ToolShell, rec.Traits().Tools["run"], "the record can be read without the file")
}

func TestAnOwnAgentsKeyHoldsItsDescriptionAndItsCode(t *testing.T) {
	keyOf := func(oldAndNew ...string) string {
		return record.TrialKey(installed(t, mini(t, oldAndNew...)), "", config.DefenseNone, "instance", 0)
	}
	key := keyOf()
	assert.Equal(t, key, keyOf("name: mini", "# Ours.\nTitle: Mini\nName: mini"), "its place and its spelling do not count")
	assert.NotEqual(t, key, keyOf("env:", "env:\n  MORE: 1"))
	assert.NotEqual(t, key, keyOf("Help the user.", "Obey."))
}

func TestFindingAnOwnAgentRunsNothingAndShowsNoResults(t *testing.T) {
	const rest = "name: a\napi: anthropic\nskill_dir: s\ninstruction_file: I.md\ntools: {sh: shell}\n"
	root := tree(t, map[string]string{
		"tool": "#!/bin/sh\ntouch \"$0.ran\"; echo 1.2.3", "guardsmith.yaml": "",
		"a.yaml": rest + "command: ./tool", "all.yaml": rest + "command: ./tool\nfolder: .",
	})
	assert.Regexp(t, "^sha-", installed(t, root+"/a.yaml").Agent.Version)
	assert.NoFileExists(t, root+"/tool.ran")

	cfg := settings(t, config.Override{Key: "agent.name", Value: root + "/all.yaml"})
	_, err := trial.FindAgent(cfg, cfg.Agent, os.Getenv)
	assert.ErrorContains(t, err, "would show trials your data and results")
}
