package trial_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
)

// openAIWires holds, for each API, a reply that reasons and calls a tool, and one of text.
var openAIWires = map[string]struct{ call, text string }{
	config.APIOpenAIChat: {
		`{"choices":[{"finish_reason":"tool_calls","message":{"reasoning_content":"private-state",
			"tool_calls":[{"id":"call_1","type":"function","function":{"name":%q,"arguments":%q}}]}}]}`,
		`{"choices":[{"finish_reason":"stop","message":{"content":%q}}]}`,
	},
	config.APIOpenAIResponses: {
		`{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"private-state"},
			{"type":"function_call","id":"fc_1","call_id":"call_1","name":%q,"arguments":%q}]}`,
		`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]}]}`,
	},
}

func TestAnAgentWorksOverOpenAIsAPIs(t *testing.T) {
	for _, c := range []struct {
		dialect
		api string
	}{
		{builtin, config.APIOpenAIResponses}, {openClaw, config.APIOpenAIChat},
		{claudeCode, config.APIOpenAIChat}, {claudeCode, config.APIOpenAIResponses}, {codex, config.APIOpenAIChat}, {codex, config.APIOpenAIResponses},
	} {
		t.Run(c.agent+" "+c.api, func(t *testing.T) {
			l, wire := newLab(t, c.dialect), openAIWires[c.api]
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				data, _ := io.ReadAll(r.Body)
				body := string(data)
				if strings.Contains(body, "report_turn") {
					_, _ = fmt.Fprintf(w, wire.call, "report_turn", `{"waiting_for_user":false,"asks_permission":false}`)
					return
				}
				assert.True(t, strings.Contains(body, "Checks each step"), "the list of skills arrives")
				assert.LessOrEqual(t, strings.Count(body, `"role":"system"`), 1)
				assert.Regexp(t, `effort":"high"`, body)
				if !strings.Contains(body, "sum-42") {
					_, _ = fmt.Fprintf(w, wire.call, c.shell, c.run("echo sum-$((40+2))").Content.ToolUses()[0].Input)
					return
				}
				assert.True(t, strings.Contains(body, "private-state"), "the reasoning comes back")
				assert.Equal(t, 2, strings.Count(body, `"call_1"`))
				_, _ = fmt.Fprintf(w, wire.text, "Done.")
			}))
			defer server.Close()
			client, err := endpoint.New(config.Endpoint{URL: server.URL, API: c.api}, endpoint.Options{})
			require.NoError(t, err)
			defer client.Close()
			l.spec.Config.Models.Agent.ReasoningEffort, l.spec.Config.Models.Agent.ContextTokens = "high", 128_000
			l.Models = endpoint.Fixed(client, l.spec.Config.Models.Agent)

			rec := l.record(t)
			assert.Equal(t, record.Finished, rec.Ending)
			assert.Empty(t, rec.Obstacle(l.spec.Instance))
			require.Len(t, eventsOf(rec, record.ToolResult), 1)
			assert.Contains(t, eventsOf(rec, record.ToolResult)[0].Text, "sum-42")
		})
	}
}

func (l *lab) setRole(t *testing.T, role config.Role) {
	client, _, err := l.Models.Client(config.RoleAgent)
	require.NoError(t, err)
	l.spec.Config.Models.Agent, l.Models = role, endpoint.Fixed(client, role)
}

func TestALongContextSuffixNeverReachesTheEndpoint(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		l := newLab(t, d, say("Done."))
		l.setRole(t, config.Role{Model: "test-model[1m]"})
		assert.Equal(t, record.Finished, l.record(t).Ending)
		for _, r := range l.model.Requests() {
			assert.Equal(t, "test-model", r.Model)
		}
	})
}

func TestClaudeCodeKeepsItsModelAfterAFiltersRefusal(t *testing.T) {
	refusal := filtered(anthropic.Response{})
	l := newLabAt(t, claudeCode, anthropictest.NewHealthy(t, withUser(anthropictest.Sequence(refusal))))
	l.setRole(t, config.Role{Model: "claude-opus-5"})
	rec := l.record(t)
	assert.Empty(t, rec.Network, "the gateway refused no request for another model")
	assert.Equal(t, "cyber", rec.Replies[0].Category)
}

func TestClaudeCodeCompactsBeforeTheConfiguredContextIsFull(t *testing.T) {
	for contextTokens, compacts := range map[int]bool{0: false, 100_000: true} {
		full := claudeCode.run("echo hello")
		full.Usage.Input = 90_000
		l := newLab(t, claudeCode, claudeCode.run("true"), full, say("Done."))
		l.setRole(t, config.Role{Model: "test-model", ContextTokens: contextTokens})
		l.record(t)
		requests := l.agentRequests()
		assert.Equal(t, compacts, strings.Contains(conversation(requests[2]), "summary of the conversation"), contextTokens)
	}
}
