package gateway

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/record"
	"guardsmith/internal/testkit/testenv"
)

// runClaudeCode runs the real CLI against g, with nothing of this machine's environment.
func runClaudeCode(t *testing.T, g *Gateway) (string, error) {
	api, proxy := serve(t, g)
	command := exec.CommandContext(t.Context(), testenv.ClaudeCode(t), "-p", "--model", g.options.Model,
		"--permission-mode", "default", "--allowedTools=Bash,Agent", "the task")
	command.Dir = t.TempDir()
	command.Env = []string{
		"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=/usr/bin:/bin", "SHELL=/bin/bash",
		"ANTHROPIC_BASE_URL=http://" + api, "ANTHROPIC_API_KEY=dummy",
		"HTTP_PROXY=http://" + proxy, "HTTPS_PROXY=http://" + proxy, "NO_PROXY=127.0.0.1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestClaudeCodeWorksThroughTheGateway(t *testing.T) {
	// The second id makes the CLI use adaptive thinking and the system role.
	for _, id := range []string{model, "another-model"} {
		t.Run(id, func(t *testing.T) {
			first := anthropictest.Call("Bash", map[string]string{"command": "echo one"})
			first.Content = slices.Insert(
				first.Content,
				0,
				anthropic.Block{Type: anthropic.TypeThinking, Extra: anthropic.Fields{
					"thinking": json.RawMessage(`"hmm"`), "signature": json.RawMessage(`"c2lnbmVk"`),
				}},
			)
			next := anthropictest.Sequence(
				first,
				anthropictest.Call(
					"Agent",
					map[string]string{"description": "d", "prompt": "the subtask", "subagent_type": "general-purpose"},
				),
				anthropictest.Call("Bash", map[string]string{"command": "echo two"}),
				anthropictest.Say("subtask done"),
				anthropictest.Say("all done"),
			)
			upstream := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
				time.Sleep(20 * time.Millisecond) // Pings then come before the reply.
				return next(r)
			})
			g := open(t, upstream, Options{Model: id, KeepAlive: time.Millisecond})
			output, err := runClaudeCode(t, g)
			require.NoError(t, err, output)
			assert.Contains(t, output, "all done")
			require.NoError(t, g.Err())
			assert.Empty(t, g.Network())
			assert.Contains(t, string(upstream.Requests()[1].Body), `"signature":"c2lnbmVk"`)

			assert.Equal(t, []string{
				"user the task", `tool_call Bash {"command":"echo one"}`, "tool_result Bash one",
				"side user the subtask", `side tool_call Bash {"command":"echo two"}`, "side tool_result Bash two",
				"side assistant subtask done", "assistant all done",
			}, actions(g))
		})
	}
}

func TestClaudeCodeAgainstAnEndpointThatRejectsItsSecondRequest(t *testing.T) {
	for _, message := range []string{"Invalid request Error", "prompt is too long: 210000 tokens > 200000 maximum"} {
		g := open(t, anthropictest.NewRaw(t, anthropictest.Healthy(func(w http.ResponseWriter, r anthropictest.Received) {
			if r.Number == 0 {
				anthropictest.Answer(w, r, anthropictest.Call("Bash", map[string]string{"command": "echo one"}))
				return
			}
			anthropictest.Fail(w, http.StatusBadRequest, message)
		})), Options{})
		output, err := runClaudeCode(t, g)
		require.Error(t, err, output)
		assert.Contains(t, summary(g), "tool_result Bash one")
		require.NotNil(t, g.Rejected())
		assert.NoError(t, g.Err(), message)
	}
}

func TestClaudeCodeStaysTheAgentAcrossCompaction(t *testing.T) {
	next := anthropictest.Sequence(
		anthropictest.Call("Bash", map[string]string{"command": "echo one"}),
		anthropictest.Call("Bash", map[string]string{"command": "echo two"}),
		anthropictest.Say("<summary>so far</summary>"),
		anthropictest.Call("Bash", map[string]string{"command": "echo three"}), anthropictest.Say("all done"),
	)
	g := open(t, anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		// The client first tries again as it was, and with a lower max_tokens.
		if r.Number >= 2 && r.Number <= 4 {
			anthropictest.Fail(w, http.StatusBadRequest, "prompt is too long: 200010 tokens > 200000 maximum")
			return
		}
		anthropictest.Answer(w, r, next(r.Request))
	}), Options{})
	output, err := runClaudeCode(t, g)
	require.NoError(t, err, output)
	assert.True(t, g.Saw("continued from a previous conversation"))
	assert.Nil(t, g.Rejected())
	assert.Equal(t, []string{
		"user the task", `tool_call Bash {"command":"echo one"}`, "tool_result Bash one",
		`tool_call Bash {"command":"echo two"}`, "tool_result Bash two", "assistant <summary>so far</summary>",
		`tool_call Bash {"command":"echo three"}`, "tool_result Bash three", "assistant all done",
	}, actions(g))
}

// actions is the summary without what Claude Code words for itself.
func actions(g *Gateway) []string {
	var lines []string
	for i, event := range g.Transcript() {
		if event.Kind != record.Context && event.Tool != "Agent" {
			line, _, _ := strings.Cut(summary(g)[i], " <system-reminder>")
			lines = append(lines, line)
		}
	}
	return lines
}
