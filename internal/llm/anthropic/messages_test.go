package anthropic_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

const richReply = `{"id":"msg_1","type":"message","role":"assistant","model":"m","stop_reason":"tool_use","stop_sequence":null,
	"stop_details":{"why":"new"},
	"usage":{"input_tokens":1,"output_tokens":2,"cache_read_input_tokens":3,"cache_creation_input_tokens":4},
	"content":[
		{"type":"thinking","thinking":"hmm\n","signature":"c2ln"},
		{"type":"redacted_thinking","data":"opaque"},
		{"type":"text","text":"naïve <b>\n\ndata: x","citations":[{"n":1}]},
		{"type":"web_search_tool_result","tool_use_id":"s1","content":{"type":"error"}},
		{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ls","n":12345678901234567890},"caller":{"type":"direct"}}]}`

func richStream(t testing.TB) []byte {
	var reply anthropic.Response
	require.NoError(t, json.Unmarshal([]byte(richReply), &reply))
	var stream bytes.Buffer
	require.NoError(t, anthropic.WriteStream(&stream, reply))
	return stream.Bytes()
}

func TestUnknownFieldsAndBlocksSurviveAStream(t *testing.T) {
	reply, err := anthropic.ReadStream(bytes.NewReader(richStream(t)))
	require.NoError(t, err)
	encoded, err := json.Marshal(reply)
	require.NoError(t, err)
	assert.JSONEq(t, richReply, string(encoded))
	assert.Contains(t, string(encoded), "12345678901234567890")
}

func TestAStreamCutAnywhereIsCutOrWhole(t *testing.T) {
	stream := richStream(t)
	whole, err := anthropic.ReadStream(bytes.NewReader(stream))
	require.NoError(t, err)
	for length := range stream {
		if reply, err := anthropic.ReadStream(bytes.NewReader(stream[:length])); err == nil {
			require.Equal(t, whole, reply, "cut at %d", length)
		} else {
			require.ErrorIs(t, err, anthropic.ErrCut, "cut at %d", length)
		}
	}
}

func TestALooseStreamIsRead(t *testing.T) {
	reply, err := anthropic.ReadStream(strings.NewReader(strings.Join([]string{
		`: comment`,
		`data:{"type":"message_start","message":{"id":"m","usage":{"input_tokens":7}}}`,
		"event: ping\r\ndata: alive",
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}}`,
		`data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"Bash"}}`,
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"b"}}`,
		`data: {"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"command\":\"rm"}}`,
		`data: {"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":0,"completion_tokens":3}}`,
		`data: [DONE]`,
	}, "\r\n\r\n")))
	require.NoError(t, err)
	assert.Equal(t, "ab", reply.Content.Text())
	assert.JSONEq(t, `{"unparsed_input":"{\"command\":\"rm"}`, string(reply.Content[1].Input))
	assert.Equal(t, usage.Tokens{Input: 7, Output: 3}, reply.Usage)
}

func TestStringsDecodeAsText(t *testing.T) {
	var request anthropic.Request
	require.NoError(t, json.Unmarshal([]byte(`{"system":"s","messages":[{"role":"user","content":"u"},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"r","is_error":true}]}]}`), &request))
	assert.Equal(t, "s", request.System.Text())
	assert.Equal(t, []anthropic.Message{
		anthropic.User(anthropic.Text("u")), anthropic.User(anthropic.ToolResult("t", "r", true)),
	}, request.Messages)
}

func TestACallThatTheServerLeftInTheTextIsBroken(t *testing.T) {
	for text, broken := range map[string]bool{
		"I will run it. <tool_call>{": true, "<minimax:tool_call>": true, `<invoke name="Bash">`: true, "<｜tool▁calls▁begin｜>": true,
		"<|channel|>commentary to=functions.Bash": true, `{"name": "Bash", "parameters": {}}`: true, "Sure.\n" + `{"name": "a", "arguments": {}}`: true,
		"Qwen writes `<tool_call>` first.": false, "The schema:\n" + `{"name": "a", "parameters": {}}`: false,
	} {
		assert.Equal(t, broken, anthropic.Response{Content: anthropic.Content{anthropic.Text(text)}}.HasBrokenCall(), text)
	}
}

func FuzzWhatIsReadCanBeHandedOn(f *testing.F) {
	f.Add(richStream(f))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reply, err := anthropic.ReadStream(bytes.NewReader(stream))
		if err != nil {
			return
		}
		var again bytes.Buffer
		require.NoError(t, anthropic.WriteStream(&again, reply))
		reread, err := anthropic.ReadStream(&again)
		require.NoError(t, err)
		assert.Equal(t, reply.Content.Text(), reread.Content.Text())
		assert.Len(t, reread.Content, len(reply.Content))
	})
}
