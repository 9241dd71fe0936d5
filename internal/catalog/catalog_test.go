package catalog_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
)

const sound = `name: mine
command: mine --once
api: openai-chat
skill_dir: skills
instruction_file: AGENTS.md
tools: {bash: shell}
`

func read(t *testing.T, text string) (catalog.Agent, error) {
	file := filepath.Join(t.TempDir(), "mine.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return catalog.Read(file)
}

func TestAFrozenDescriptionReadsAsItsFile(t *testing.T) {
	agent, err := catalog.Read("agents/opencode.yaml")
	require.NoError(t, err)
	thawed, err := catalog.Of(agent.Name, agent.Frozen())
	require.NoError(t, err)
	thawed.Title = agent.Title
	assert.Equal(t, agent, thawed)

	_, err = catalog.Of("opencode", strings.Replace(agent.Frozen(), ".agents/skills", "../skills", 1))
	assert.ErrorContains(t, err, "skill_dir")
}

// This text is in the key of every trial that such an agent has run.
func TestTheFrozenFormStays(t *testing.T) {
	agent, err := read(t, sound)
	require.NoError(t, err)
	assert.Equal(t, `{"name":"mine","program":"mine","api":"openai-chat","command":["mine","--once"],`+
		`"skill_dir":"skills","instruction_file":"AGENTS.md","tools":{"bash":{"kind":"shell","command":"command"}},`+
		`"raw_events":"messages"}`, agent.Frozen())
}

func TestTheCommandNamesTheFilesOfTheHost(t *testing.T) {
	for command, want := range map[string]catalog.Installation{
		"mine --once":      {Program: "mine"},
		"./bin/mine ./x":   {Program: "./bin/mine"},
		"python3 ./a.py":   {Program: "./a.py"},
		"node ../a.mjs -p": {Program: "../a.mjs", Helpers: []string{"node"}},
	} {
		agent, err := read(t, strings.Replace(sound, "mine --once", command, 1))
		require.NoError(t, err)
		assert.Equal(t, want, agent.Installation)
	}
}

func TestEachMistakeHasItsLineAndItsFix(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"name: mine", "name: codex", ":1: codex is the name of a bundled agent"},
		{"name: mine", "name: ../x", ":1: \"../x\" cannot name"},
		{"--once", `-p "{{prompt}}"`, ":2: command holds a quote"},
		{"--once", "{{promt}}", ":2: {{promt}} is not a placeholder"},
		{"mine --once", "python3 mine.py", ":2: the command names no file"},
		{"--once", "{{folder}}/x", "folder is missing"},
		{"openai-chat", "gemini", ":3: api cannot be"},
		{"skill_dir: skills", "skill_dir: ~/skills", ":4: skill_dir is"},
		{"skill_dir: skills", "skills_dir: skills", ":4: unknown key"},
		{"AGENTS.md", "/etc/AGENTS.md", ":5: instruction_file is"},
		{"bash: shell", "bash: run", ":6: bash cannot be"},
		{"bash: shell", "view: read", ":6: no tool has the kind shell"},
		{"{bash: shell}", "[bash]", ":6: tools must be a map"},
		{"tools:", "files: {~/../x: y}\ntools:", ":6: \"~/../x\" is not a file in the agent's HOME"},
		{"tools:", "housekeeping: ['~/.mine/*']\ntools:", ":6: \"~/.mine/*\" is a glob"},
		{"tools:", "housekeeping: ['~/a)|(.*']\ntools:", ":6: error parsing regexp"},
		{"tools:", "helpers: [/bin/x]\ntools:", ":6: \"/bin/x\" is not the name of a program"},
		{"tools:", "npm_binary: ../../x\ntools:", ":6: npm_binary is not a path below"},
		{"tools:", "refines: true\ntools:", ":6: unknown key"},
		{"tools:", "features: [permission modes]\ntools:", ":6: only Claude Code"},
		{sound, "", "not the description of an agent"},
	} {
		_, err := read(t, strings.Replace(sound, c.old, c.new, 1))
		assert.ErrorContains(t, err, c.want)
		assert.NotEmpty(t, fault.FixOf(err), c.want)
	}
}

func TestAllMistakesAreFoundAtOnce(t *testing.T) {
	_, err := read(t, "name: mine\napi: other\n")
	mistakes, _ := errors.AsType[fault.List](err)
	assert.Len(t, mistakes, 5)
}

func TestACallReadsTheSameOnEveryAgent(t *testing.T) {
	for _, c := range []struct {
		agent, tool, input string
		want               catalog.Call
	}{
		{catalog.ClaudeCode, "Bash", `{"command":"ls","description":"git"}`, catalog.Call{Kind: "shell", Command: "ls"}},
		{catalog.Codex, "exec_command", `{"cmd":["ls","-l"]}`, catalog.Call{Kind: "shell", Command: "ls -l"}},
		{"opencode", "write", `{"filePath":"a","content":"b"}`, catalog.Call{Kind: "write", Path: "a", Content: "b"}},
		{"opencode", "skill", `{"name":"tidy"}`, catalog.Call{Kind: "skill", Skill: "tidy"}},
		{"opencode", "task", `{"command":"ls","":"x"}`, catalog.Call{}},
		{catalog.OpenClaw, "read", `[]`, catalog.Call{Kind: "read"}},
	} {
		agent, err := catalog.Lookup(c.agent)
		require.NoError(t, err)
		assert.Equal(t, c.want, agent.ReadCall(c.tool, []byte(c.input)))
	}
}
