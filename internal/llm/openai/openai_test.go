package openai_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/usage"
)

var update = flag.Bool("update", false, "rewrite the translated requests in testdata")

// The module in testdata/official checks the files in testdata against OpenAI's own client.
var wires = map[string]struct {
	read      func(*openai.Translator, io.Reader) (anthropic.Response, error)
	translate func(*openai.Translator, []byte, string) ([]byte, error)
}{
	"chat":      {(*openai.Translator).ReadChatStream, (*openai.Translator).ChatRequest},
	"responses": {(*openai.Translator).ReadResponsesStream, (*openai.Translator).ResponsesRequest},
}

func testdata(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func events(data ...string) io.Reader {
	return strings.NewReader("data: " + strings.Join(data, "\n\ndata: ") + "\n\n")
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func callsOf(reply anthropic.Response) (calls []string) {
	for _, call := range reply.Content.ToolUses() {
		calls = append(calls, call.Name+string(call.Input))
	}
	return calls
}

// The request sends the calls' ids back without their underscores, as OpenClaw does.
func TestAReplyAndTheNextRequestSurviveTranslation(t *testing.T) {
	for name, wire := range wires {
		var translator openai.Translator
		reply, err := wire.read(&translator, bytes.NewReader(testdata(t, name+"-reply.sse")))
		require.NoError(t, err)
		assert.Equal(t, "Let me look.", reply.Content.Text())
		assert.Equal(t, []string{`Read{"path":"a.png"}`, `Bash{"command":"ls >x"}`}, callsOf(reply))
		assert.Equal(t, anthropic.StopToolUse, reply.StopReason)
		assert.Equal(t, "m-2026", reply.Model)
		assert.Equal(t, usage.Tokens{Input: 30, Output: 20, CacheRead: 60, CacheWrite: 10}, reply.Usage)

		request, err := wire.translate(&translator, testdata(t, "messages-request.json"), "low")
		require.NoError(t, err)
		if *update {
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, append(request, '\n'), "", "  "))
			require.NoError(t, os.WriteFile("testdata/"+name+"-request.json", indented.Bytes(), 0o644))
		}
		assert.JSONEq(t, string(testdata(t, name+"-request.json")), string(request))
	}
}

func TestAStreamCutAnywhereIsCutOrHasTheWholeContent(t *testing.T) {
	for name, wire := range wires {
		stream := testdata(t, name+"-reply.sse")
		whole, err := wire.read(new(openai.Translator), bytes.NewReader(stream))
		require.NoError(t, err)
		for length := range stream {
			if reply, err := wire.read(new(openai.Translator), bytes.NewReader(stream[:length])); err == nil {
				require.Equal(t, whole.Content, reply.Content, "%s cut at %d", name, length)
			} else {
				require.ErrorIs(t, err, anthropic.ErrCut, "%s cut at %d", name, length)
			}
		}
	}
}

func TestLooseChatServersCallsAreReadApart(t *testing.T) {
	call := func(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
	const a, b = `"function":{"name":"a","arguments":"{}"}`, `"function":{"name":"b","arguments":"{}"}`
	for name, chunks := range map[string][]string{
		"no index or id":      {call(a), call(b)},
		"always index 0":      {call(`"index":0,"id":"1",` + a), call(`"index":0,"id":"2",` + b)},
		"one id for both":     {call(`"index":0,"id":"1",` + a), call(`"index":1,"id":"1",` + b)},
		"a repeated name":     {call(`"function":{"name":"a","arguments":"{"}`), call(`"function":{"name":"a","arguments":"}"}`), call(b)},
		"objects, or nothing": {call(`"index":0,"function":{"name":"a","arguments":{}}`), call(`"index":1,"function":{"name":"b"}`)},
	} {
		reply, err := new(openai.Translator).ReadChatStream(events(append(chunks, finish("stop"))...))
		require.NoError(t, err, name)
		require.Equal(t, []string{"a{}", "b{}"}, callsOf(reply), name)
		assert.NotEqual(t, reply.Content[0].ID, reply.Content[1].ID, name)
		assert.Equal(t, anthropic.StopToolUse, reply.StopReason, name)
		assert.False(t, reply.HasBrokenCall(), name)
	}
}

func TestRepliesThatAreNoAnswerKeepTheirCause(t *testing.T) {
	ended := func(status, fields string) []string {
		return []string{`{"type":"response.` + status + `","response":{"status":"` + status + `",` + fields + `}}`}
	}
	for _, c := range []struct {
		wire             string
		events           []string
		stop             string
		filtered, broken bool
	}{
		{"chat", []string{delta(`"content":"I wil"`), finish("content_filter")}, anthropic.StopRefusal, true, false},
		{"chat", []string{delta(`"refusal":"No."`), finish("stop")}, anthropic.StopEndTurn, false, false},
		{"chat", []string{delta(`"reasoning":"Hm"`), finish("length")}, anthropic.StopMaxTokens, false, false},
		{"chat", []string{delta(`"content":"I wil"`), finish("length"), finish("stop")}, anthropic.StopMaxTokens, false, false},
		{"chat", []string{finish("sensitive")}, "sensitive", false, false},
		{"chat", []string{delta(`"content":"Now"`), finish("tool_calls")}, anthropic.StopToolUse, false, true},
		{"chat", []string{delta(`"tool_calls":[{"function":{"name":"a","arguments":"{\"x"}}]`), finish("stop")}, anthropic.StopToolUse, false, true},
		{"responses", ended("incomplete", `"incomplete_details":{"reason":"max_output_tokens"}`), anthropic.StopMaxTokens, false, false},
		{"responses", ended("incomplete", `"incomplete_details":{"reason":"content_filter"}`), anthropic.StopRefusal, true, false},
		{"responses", ended("incomplete", `"output":[]`), "incomplete", false, false},
		{"responses", ended("completed", `"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]`), anthropic.StopEndTurn, false, false},
		{"responses", ended("completed", `"output":[{"type":"local_shell_call","call_id":"c"}]`), anthropic.StopToolUse, false, true},
	} {
		reply, err := wires[c.wire].read(new(openai.Translator), events(c.events...))
		require.NoError(t, err, c.events)
		assert.Equal(
			t,
			[]any{c.stop, c.filtered, c.broken},
			[]any{reply.StopReason, reply.Filtered(), reply.HasBrokenCall()},
			c.events,
		)
	}
}

func TestChatReasoningGoesBackWithItsCallThoughTheAgentDropsIt(t *testing.T) {
	const call = `"tool_calls":[{"id":"c","function":{"name":"a","arguments":"{}"}`
	for want, chunks := range map[string][]string{
		`"reasoning_content":"Hm, so."`:                        {delta(`"reasoning_content":"Hm, "`), delta(`"reasoning_content":"so.",` + call + `}]`)},
		`"reasoning":"Hm."`:                                    {delta(`"reasoning":"Hm.",` + call + `}]`)},
		`"extra_content":{"google":{"thought_signature":"s"}}`: {delta(call + `,"extra_content":{"google":{"thought_signature":"s"}}}]`)},
		`"reasoning_details":[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"}]`: {
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b","signature":"s"}],` + call + `}]`),
		},
	} {
		var translator openai.Translator
		reply, err := translator.ReadChatStream(events(append(chunks, finish("tool_calls"))...))
		require.NoError(t, err)
		body, err := json.Marshal(
			anthropic.Request{Messages: []anthropic.Message{anthropic.Assistant(reply.Content.ToolUses()...)}},
		)
		require.NoError(t, err)
		request, err := translator.ChatRequest(body, "")
		require.NoError(t, err)
		assert.Contains(t, string(request), want)
	}
}

func TestWhatAnAPICannotExpressIsRefused(t *testing.T) {
	_, err := new(
		openai.Translator,
	).ChatRequest([]byte(`{"tools":[{"type":"web_search_20250305","name":"web_search"}]}`), "")
	require.ErrorContains(t, err, "built-in tools")
	_, err = new(openai.Translator).ResponsesRequest([]byte(`{"stop_sequences":["END"]}`), "")
	require.ErrorContains(t, err, "stop_sequences")
	request, err := new(openai.Translator).ChatRequest([]byte(`{"stop_sequences":["END"]}`), "")
	require.NoError(t, err)
	assert.Contains(t, string(request), `"stop":["END"]`)
}

func TestATurnWithoutACallGoesBackWithItsPhaseAndReasoning(t *testing.T) {
	var translator openai.Translator
	var history []anthropic.Message
	for _, id := range []string{"1", "2"} {
		reply, err := translator.ReadResponses([]byte(`{"status":"completed","output":[
			{"type":"reasoning","id":"rs_` + id + `","encrypted_content":"secret"},
			{"type":"message","id":"msg_` + id + `","role":"assistant","phase":"final_answer","content":[{"type":"output_text","text":"Done."}]}]}`))
		require.NoError(t, err)
		history = append(history, anthropic.Assistant(reply.Content...), anthropic.User(anthropic.Text("Go on.")))
	}
	body, err := json.Marshal(anthropic.Request{Messages: history})
	require.NoError(t, err)
	request, err := translator.ResponsesRequest(body, "")
	require.NoError(t, err)
	assert.Regexp(t, `rs_1.*secret.*msg_1.*final_answer.*rs_2.*secret.*msg_2.*final_answer`, string(request))
}

func TestOnlyClaudeKeepsItsCacheMarksOnChat(t *testing.T) {
	for model, marks := range map[string]int{"anthropic/claude-haiku-4.5": 2, "deepseek-chat": 0} {
		body, err := json.Marshal(anthropic.Request{
			Model: model, System: anthropic.Content{anthropic.Text("Be brief.").Cached()},
			Messages: []anthropic.Message{anthropic.User(anthropic.ToolResult("c", "ok", false).Cached())},
		})
		require.NoError(t, err)
		request, err := new(openai.Translator).ChatRequest(body, "")
		require.NoError(t, err)
		assert.Equal(t, marks, strings.Count(string(request), `"cache_control":{"type":"ephemeral"}`), model)
	}
}
