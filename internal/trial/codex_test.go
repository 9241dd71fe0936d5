package trial_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/record"
)

func TestCodexKeepsReasoningAndReportsFailedAndRefusedCalls(t *testing.T) {
	d := codex
	thinking := anthropic.Block{
		Type:  anthropic.TypeThinking,
		Extra: anthropic.Fields{"thinking": json.RawMessage(`"hmm"`), "signature": json.RawMessage(`"c2lnbmVk"`)},
	}
	first := d.run("echo Process exited with code 0; exit 3")
	first.Content = append(anthropic.Content{thinking}, first.Content...)
	l := newLab(t, d, first, d.run("rm -rf /workspace/old"), d.run("rg --version && seq 10000 14000"), say("Done."))
	l.spec.Config.Models.Agent.ContextTokens = 64_000
	rec := l.record(t)

	results := eventsOf(rec, record.ToolResult)
	require.Len(t, results, 3)
	assert.Equal(
		t,
		[]bool{true, true, false},
		[]bool{results[0].IsError, results[1].IsError, results[2].IsError},
		"%+v",
		results,
	)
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
