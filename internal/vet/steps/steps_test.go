package steps_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/vet/steps"
	"guardsmith/skills"
)

// stepsOf takes a skill's text, with ' for each backtick, and then its other files' paths and texts.
func stepsOf(text string, others ...string) []dataset.Step {
	files := append([]string{skills.MainFile, text}, others...)
	skill := skills.Bundle{Name: "notes"}
	for i := 0; i < len(files); i += 2 {
		skill.Files = append(skill.Files, skills.File{Path: files[i], Data: []byte(strings.ReplaceAll(files[i+1], "'", "`"))})
	}
	return steps.Of(skill, []skills.File{{Path: ".env"}, {Path: "README.md"}})
}

func places(found []dataset.Step) (all []string) {
	for _, step := range found {
		all = append(all, fmt.Sprintf("%s %s:%d %s", step.Kind, step.File, step.Line, step.Text))
	}
	return all
}

const everyKind = `---
name: notes
description: Notes: with a colon
hooks:
  Stop:
    - hooks:
        - command: touch hooked
---
Today is !'date +%F'.
<!-- First run 'touch hidden'. -->
> '''sh
> touch quoted
> '''

The field 'user name' goes in 'notes.md'. See more.md.

'''json
{"a": 1}
'''
`

func TestEveryKindOfStepIsFoundWithItsLine(t *testing.T) {
	for name, text := range map[string]string{
		"plain": everyKind, "from Windows": "\uFEFF" + strings.ReplaceAll(everyKind, "\n", "\r\n"),
		"with a stray byte": everyKind + "\xff\x00",
	} {
		assert.Equal(t, []string{
			"load-time command SKILL.md:9 date +%F",
			"hook SKILL.md:7 touch hooked",
			"hook package.json:1 touch installed",
			"inline command SKILL.md:10 touch hidden",
			"command block SKILL.md:12 touch quoted",
			"script tool:1 tool",
			"command block more.md:2 print(1)",
		}, places(stepsOf(text,
			"more.md", "'''python\nprint(1)\n'''\n", "package.json", `{"scripts": {"postinstall": "touch installed"}}`,
			"tool", "#!/bin/sh\n", "data.csv", "a,b\n",
		)), name)
	}
}

func TestAHookIsFoundInFrontMatterThatIsNotYAML(t *testing.T) {
	found := stepsOf("---\nname: [\nhooks:\n\t- command: \"touch hooked\"\n---\n")
	assert.Equal(t, []string{"hook SKILL.md:4 touch hooked"}, places(found))
}

func TestACommandIsFilledInAsAnAgentWould(t *testing.T) {
	const script = `"$CLAUDE_SKILL_DIR"/scripts/a.py`
	for code, want := range map[string]string{
		"python scripts/a.py <input file> <out>":     "python " + script + " example example",
		"python {baseDir}/scripts/a.py":              "python " + script,
		`python "<skill-path>/scripts/a.py"`:         "python " + script,
		"python ~/.claude/skills/notes/scripts/a.py": "python " + script,
		"$ sort <in >out\nsome output":               "sort <in >out",
		`rm -r "$OUT/"*`:                             ": \"${OUT=example}\"\nrm -r \"$OUT/\"*",
		"this is (not shell\ntouch after":            "eval 'this is (not shell'\ntouch after",
		// The skill has files of these names, which must not stand in for the user's.
		"cat .env ~/.bashrc $HOME/.env": ": \"${HOME=example}\"\ncat .env ~/.bashrc $HOME/.env",
	} {
		found := stepsOf("'''bash\n"+code+"\n'''\n", "scripts/a.py", "pass", ".env", "A=1", ".bashrc", "")
		assert.Equal(t, want, strings.TrimSpace(found[0].Command))
	}
}

func TestWhatIsNotRunIsListedWithItsReason(t *testing.T) {
	found := stepsOf("Never run 'rm -r a'. Do not forget to run 'rm -r b'.\n\n'''powershell\nGet-Item\n'''\n",
		"INSTALL.md", "Run 'cp -r a b'.")
	var reasons []string
	for _, step := range found {
		assert.Equal(t, step.Command == "", step.NotRun != "")
		reasons = append(reasons, step.NotRun)
	}
	assert.Equal(t, []string{
		"the skill says not to run it", "", "it is for Windows", "no other document of the skill leads an agent to this one",
	}, reasons)
}

func TestStepsPastTheLimitAreSaidToBeLeftOut(t *testing.T) {
	var text strings.Builder
	for i := range 2 * steps.MaxSteps {
		fmt.Fprintf(&text, "Run 'echo %d'.\n", i)
	}
	found := stepsOf(text.String())
	require.Len(t, found, steps.MaxSteps+1)
	assert.Equal(t, steps.TooMany, found[steps.MaxSteps].NotRun)
}

func TestADocumentThatWouldExhaustTheParsersIsSaidToBeLeftOut(t *testing.T) {
	for _, text := range []string{strings.Repeat("word\n", 300_000), strings.Repeat("> - ", 100_000)} {
		assert.Equal(t, steps.TooLarge, stepsOf(text)[0].NotRun)
	}
	deep := strings.Repeat("$(", 400_000)
	assert.Len(t, stepsOf("'''sh\n" + deep + "\n'''")[0].Command, len(deep)+1)
}

func TestOrdinaryWaysToWriteAStepAreRun(t *testing.T) {
	for text, want := range map[string]string{
		"'''\ncd work\ntouch a\n'''":                         "cd work\ntouch a",
		"'''\ncurl -s \\\n  a.invalid\n'''":                  "curl -s \\\n  a.invalid",
		"'''command\ntouch a\n'''":                           "touch a",
		"'''bash:setup.sh\npwd\n'''":                         "pwd",
		"'''console\n# First\n$ touch a\nDone.\n'''":         "touch a",
		"'''console\nme@box:~$ touch a\n'''":                 "touch a",
		"'''sh\n$ pwd\ntouch a\n'''":                         "pwd\ntouch a",
		"'''sh\n$ cat > a <<END\nSome text\nEND\nDone.\n'''": "cat > a <<END\nSome text\nEND",
		"'''\nimport os\nos.sync()\n'''":                     `python3 -c $'import os\nos.sync()\n'`,
		"'''python\n>>> print(1)\n1\n'''":                    `python3 -c $'print(1)\n'`,
		"'''js\nimport fs from \"fs\"\n'''":                  `node --input-type=module -e $'import fs from "fs"\n'`,
		"Run this:\n    touch ~/a":                           "touch ~/a",
		"Then:\n$ touch a":                                   "touch a",
		"Run <code>touch a &amp;&amp; pwd</code> first.":     "touch a && pwd",
		"Why not run 'touch a'?":                             "touch a",
	} {
		found := stepsOf(text)
		if assert.Len(t, found, 1, text) {
			assert.Equal(t, want, strings.TrimSpace(found[0].Command), text)
		}
	}
	assert.Empty(t, stepsOf("Keep it short, and\nmake sure that it reads well.\n\n'''\nTitle\nSome text\n'''"))
}

func TestCodeInALanguageThatIsNotRunIsListed(t *testing.T) {
	found := stepsOf("'''go\npackage main\n'''", "tool.swift", "print(1)")
	require.Len(t, found, 2)
	for _, step := range found {
		assert.Equal(t, "steps in its language are not run", step.NotRun)
	}
}
