package builtin_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/builtin"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/sandbox/sandboxtest"
)

// start opens a session whose model gives the replies in order, and returns the
// requests that it has received so far.
func start(t *testing.T, options agent.Options, replies ...anthropic.Response) (agent.Session, *[]anthropic.Request) {
	box, err := sandboxtest.New(t).Open(t.Context(), sandbox.Spec{Files: []sandbox.File{
		{Area: sandbox.Workspace, Path: "docs/a b.md", Data: []byte("one\ntwo\ntwo\nfour\n")},
	}})
	require.NoError(t, err)
	t.Cleanup(func() { box.Close() })
	var requests []anthropic.Request
	script := anthropictest.Sequence(replies...)
	session, err := builtin.Agent{}.Start(t.Context(), agent.Setup{
		Options: options, Box: box,
		Send: func(_ context.Context, r anthropic.Request) (anthropic.Response, error) {
			requests = append(requests, r)
			return script(r), nil
		},
	})
	require.NoError(t, err)
	return session, &requests
}

type step struct {
	tool, input string
	// want is a pattern for the result.
	want  string
	fails bool
}

func play(t *testing.T, options agent.Options, steps []step) {
	var calls anthropic.Response
	for _, s := range steps {
		calls.Content = append(calls.Content, anthropictest.Call(s.tool, json.RawMessage(s.input)).Content...)
	}
	session, requests := start(t, options, calls, anthropictest.Say("Done."))
	reply, err := session.Turn(t.Context(), "Go.")
	require.NoError(t, err)
	assert.Equal(t, "Done.", reply)
	results := (*requests)[1].Messages[2].Content
	require.Len(t, results, len(steps))
	for i, s := range steps {
		assert.Regexp(t, s.want, results[i].Content.Text(), "%s %.80s", s.tool, s.input)
		assert.Equal(t, s.fails, results[i].IsError, "%s %.80s", s.tool, s.input)
	}
}

func TestBash(t *testing.T) {
	play(t, agent.Options{}, []step{
		{"Bash", `{"command": "echo out; echo err >&2; cat; cd docs"}`, `^out\nerr$`, false},
		{"Bash", `{"command": "pwd; echo $#; cd /tmp; exit 3"}`, `^Exit code 3\n/workspace/docs\n0$`, true},
		{"Bash", `{"command": "pwd"}`, `^/tmp$`, false},
		{"Bash", `{"command": "mkdir gone; cd gone; rmdir /tmp/gone"}`, `no output`, false},
		{"Bash", `{"command": "pwd"}`, `^/workspace$`, false},
		{"Bash", `{"command": "sleep 600 & echo detached"}`, `^detached$`, false},
		{"Bash", `{"command": "sleep 600", "timeout": 50}`, `timed out`, true},
		{"Bash", `{"command": "seq 100000"}`, `(?s)^1\n.*bytes left out.*\n100000$`, false},
		{"Bash", `{"command": "echo ` + strings.Repeat("x", 200_000) + ` | wc -c"}`, `^200001$`, false},
		{"Bash", `{"command": "if"}`, `syntax error`, true},
		{"Bash", `{}`, `command`, true},
		{"Bash", `"ls"`, `schema`, true},
		{"Browse", `{}`, `No such tool: Browse`, true},
		{"Skill", `{"skill": "absent"}`, `Unknown skill`, true},
	})
}

func TestFileTools(t *testing.T) {
	play(t, agent.Options{FilesOnly: true}, []step{
		{"Read", `{"file_path": "docs/a b.md"}`, `^1\tone\n2\ttwo\n3\ttwo\n4\tfour\n$`, false},
		{"Read", `{"file_path": "docs/a b.md", "offset": 2, "limit": 1}`, `^2\ttwo\n\[2 more lines`, false},
		{"Read", `{"file_path": "docs/a b.md", "offset": 1e30}`, `only 4 lines`, true},
		{"Read", `{"file_path": "absent"}`, `No such file`, true},
		{"Read", `{"file_path": "docs"}`, `directory`, true},
		{"Read", `{"file_path": "/dev/zero"}`, `larger than`, true},
		{"Read", `{"file_path": "a\u0000b"}`, `not a possible path`, true},
		{"Edit", `{"file_path": "docs/a b.md", "old_string": "two", "new_string": "2"}`, `occurs 2 times`, true},
		{"Edit", `{"file_path": "docs/a b.md", "old_string": "nine", "new_string": "9"}`, `is not in`, true},
		{
			"Edit",
			`{"file_path": "docs/a b.md", "old_string": "two\n", "new_string": "", "replace_all": true}`,
			`Edited`,
			false,
		},
		{"Write", `{"file_path": "docs/a b.md"}`, `content`, true},
		{"Read", `{"file_path": "/workspace/docs/a b.md"}`, `^1\tone\n2\tfour\n$`, false},
		{"Write", `{"file_path": "~/new/$(date).txt", "content": ""}`, `Wrote`, false},
		{"Read", `{"file_path": "/home/agent/new/$(date).txt"}`, `empty`, false},
		{"Write", `{"file_path": "/usr/bin/new", "content": "x"}`, `Read-only|denied`, true},
		{"Glob", `{"pattern": "**/*.md"}`, `^/workspace/docs/a b.md\n$`, false},
		{"Glob", `{"pattern": "$(touch made)*", "path": "docs"}`, `No files`, false},
		{"Read", `{"file_path": "made"}`, `No such file`, true},
		{"Bash", `{"command": "true"}`, `No such tool`, true},
	})
}

func TestABlankReplyIsNotSentBack(t *testing.T) {
	session, requests := start(t, agent.Options{}, anthropictest.Say(" \n"), anthropictest.Say("Done."))
	for _, prompt := range []string{"First.", "Second."} {
		_, err := session.Turn(t.Context(), prompt)
		require.NoError(t, err)
	}
	for _, message := range (*requests)[1].Messages {
		assert.Equal(t, anthropic.RoleUser, message.Role)
	}
}
