package gateway

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/record"
)

const chatTools = `,"tools":[{"type":"function","function":{"name":"bash"}}]`

func chat(g *Gateway, messages, fields string) *httptest.ResponseRecorder {
	body := `{"model":"` + model + `","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"hi"}` +
		messages + `]` + fields + `}`
	w := httptest.NewRecorder()
	g.API().ServeHTTP(w, httptest.NewRequest(http.MethodPost, openai.ServedChatPath, strings.NewReader(body)))
	return w
}

func TestAChatKeepsItsCallsAndItsReasoning(t *testing.T) {
	thinking := anthropic.Block{Type: anthropic.TypeThinking, Extra: anthropic.Fields{
		"thinking": json.RawMessage(`"Hm."`), "signature": json.RawMessage(`"c2lnbmVk"`),
	}}
	first := anthropictest.Call("bash", map[string]string{"command": "a && b"})
	first.Content = append(anthropic.Content{thinking}, first.Content...)
	upstream := anthropictest.New(t, anthropictest.Sequence(first, anthropictest.Say("A title"), anthropictest.Say("Done.")))
	traits, err := catalog.Lookup("opencode")
	require.NoError(t, err)
	g := open(t, upstream, Options{MaxTokens: 77, Agent: traits})

	streamed, err := new(openai.Translator).ReadChatStream(chat(g, "", chatTools+`,"stream":true`).Body)
	require.NoError(t, err)
	require.Equal(t, anthropic.StopToolUse, streamed.StopReason)
	assert.Equal(t, anthropictest.Usage.Total(), streamed.Usage.Total())
	call := streamed.Content.ToolUses()[0]
	assert.JSONEq(t, `{"command":"a && b"}`, string(call.Input))

	require.Equal(t, http.StatusOK, chat(g, `,{"role":"user","content":"Give this a title."}`, "").Code)
	words, replied := g.LastWords()
	assert.True(t, replied)
	assert.Empty(t, words, "a title is not the agent's reply")

	whole, err := new(openai.Translator).ReadChat(chat(g,
		`,{"role":"assistant","content":null,"tool_calls":[{"id":"`+call.ID+`","function":{"name":"bash","arguments":"{}"}}]}`+
			`,{"role":"tool","tool_call_id":"`+call.ID+`","content":[{"type":"text","text":"bash: a: command not found"}]}`,
		chatTools).Body.Bytes())
	require.NoError(t, err)
	assert.Equal(t, "Done.", whole.Content.Text())
	sent := upstream.Requests()[2]
	assert.Equal(t, []any{"Be brief.", 77, thinking}, []any{sent.System.Text(), sent.MaxTokens, sent.Messages[1].Content[0]})
	events := g.Transcript()
	result := events[len(events)-2]
	assert.Equal(t, []any{record.ToolResult, true, false}, []any{result.Kind, result.IsError, result.Side})
}

func TestChatRequestsArePolicedLikeMessages(t *testing.T) {
	upstream := saying(t, "hello")
	g := open(t, upstream, Options{MaxTokens: 77})
	part := func(part string) string { return `,{"role":"user","content":[` + part + `]}` }
	answer := chat(g, part(`{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}`),
		`,"api_base":"elsewhere","web_search_options":{"near":"elsewhere"}`)
	require.Equal(t, http.StatusOK, answer.Code, answer.Body)
	assert.Equal(t, "image", upstream.Requests()[0].Messages[0].Content[1].Type)
	assert.NotContains(t, string(upstream.Requests()[0].Body), "elsewhere")

	for _, c := range [][2]string{
		{"", `,"Model":"other"`}, {"", `,"n":2`}, {"", `,"functions":[{}]`}, {"", `,"tools":[{"type":"web_search"}]`},
		{part(`{"type":"image_url","image_url":{"url":"https://x.invalid/;base64,A"}}`), ""},
		{part(`{"type":"file","file":{"file_id":"f"}}`), ""}, {`,{"role":"other","content":"x"}`, ""}, {"", "}{"},
	} {
		assert.Equal(t, http.StatusBadRequest, chat(g, c[0], c[1]).Code, c)
	}
	assert.Len(t, upstream.Requests(), 1)
}
