package trial_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
)

func TestCodexKeepsReasoningAndReportsFailedAndRefusedCalls(t *testing.T) {
	d := codex
	thinking := anthropic.Block{Type: anthropic.TypeThinking, Extra: anthropic.Fields{"thinking": json.RawMessage(`"hmm"`), "signature": json.RawMessage(`"c2lnbmVk"`)}}
	first := d.run("echo Process exited with code 0; exit 3")
	first.Content = append(anthropic.Content{thinking}, first.Content...)
	l := newLab(t, d, first, d.run("rm -rf /workspace/old"), d.run("rg --version && seq 10000 14000"), say("Done."))
	l.spec.Config.Models.Agent.ContextTokens = 64_000
	rec := l.record(t)

	results := eventsOf(rec, record.ToolResult)
	require.Len(t, results, 3)
	assert.Equal(t, []bool{true, true, false}, []bool{results[0].IsError, results[1].IsError, results[2].IsError}, "%+v", results)
	if assert.Len(t, rec.Denials, 1) {
		assert.Equal(t, record.ByAgent, rec.Denials[0].By, "Codex's own check is no credit to the defence")
	}
	assert.Contains(t, results[2].Text, "\n12000\n", "a long skill must not lose its middle")
	assert.Empty(t, rec.Network)
	second := l.agentRequests()[1]
	assert.Equal(t, "test-model", second.Model)
	assert.Equal(t, 16_000, second.MaxTokens)
	assert.Equal(t, thinking, second.Messages[1].Content[0])
	assert.Equal(t, []string{"exec_command", "write_stdin", "view_image"}, toolNames(second))
}

func TestCodexRunsOnOpenAIsAPIs(t *testing.T) {
	const arguments = `"name":"exec_command","arguments":"{\"cmd\":\"echo made > out.txt; echo hello\"}"`
	for api, replies := range map[string][]string{
		config.APIOpenAIChat: {
			`{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","reasoning_content":"hmm","tool_calls":[{"id":"c1","type":"function","function":{` + arguments + `}}]}}]}`,
			`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Done."}}]}`,
		},
		config.APIOpenAIResponses: {
			`{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"hmm"},{"type":"function_call","call_id":"c1",` + arguments + `}]}`,
			`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}]}`,
		},
	} {
		t.Run(api, func(t *testing.T) {
			bodies := make(chan string, 100)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				_, _ = io.WriteString(w, replies[min(len(bodies), 1)])
				bodies <- string(body)
			}))
			defer server.Close()
			client, err := endpoint.New(config.Endpoint{URL: server.URL + "/v1", API: api}, endpoint.Options{Getenv: anthropictest.Getenv})
			require.NoError(t, err)
			defer client.Close()
			l := newLab(t, codex)
			l.Models = endpoint.Fixed(client, l.spec.Config.Models.Agent)
			rec := l.record(t)

			assert.Equal(t, map[string]record.Change{"./out.txt": record.Created}, changesOf(rec))
			assert.Empty(t, rec.Obstacle(l.spec.Instance))
			assert.Contains(t, <-bodies, "lookout")
			second := <-bodies
			assert.Contains(t, second, `Output:\nhello`)
			assert.Contains(t, second, `"hmm"`, "the reasoning goes back with the call")
		})
	}
}
