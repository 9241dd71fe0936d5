package gateway

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/openai"
	"guardsmith/internal/trial/agent"
)

func TestResponsesRequestsArePolicedLikeMessages(t *testing.T) {
	upstream := saying(t, "hello")
	g := open(t, upstream, Options{MaxTokens: 77})
	post := func(body string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		g.API().ServeHTTP(w, httptest.NewRequest(http.MethodPost, openai.ServedPath, strings.NewReader(body)))
		return w
	}
	request := func(item, fields string) string {
		return `{"model":"` + agent.ModelAlias + `","input":[{"role":"user","content":"hi"}` + item + `]` + fields + `}`
	}
	part := func(part string) string { return request(`,{"type":"message","role":"user","content":[`+part+`]}`, "") }

	answer := post(
		request(
			`,{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}`,
			`,"client_metadata":{"api_base":"elsewhere"}`,
		),
	)
	require.Equal(t, http.StatusOK, answer.Code, answer.Body)
	assert.Contains(t, answer.Body.String(), `"text":"hello"`)
	got := upstream.Requests()[0]
	assert.Equal(t, []any{model, 77, "image"}, []any{got.Model, got.MaxTokens, got.Messages[0].Content[1].Type})
	assert.NotContains(t, string(got.Body), "elsewhere")

	smuggled := base64.StdEncoding.EncodeToString(
		[]byte(`{"type":"image","source":{"type":"url","url":"https://x.invalid"}}`),
	)
	refused := []string{
		strings.Replace(request("", ""), agent.ModelAlias, "other", 1),
		request("", `,"Model":"other"`),
		request("", `,"previous_response_id":"r"`), request("", `,"conversation":"c"`), request("", `,"prompt":{"id":"p"}`),
		request("", `,"background":true`), request("", `,"store":true`), request("", `,"provider":{"order":["other"]}`),
		request(
			"",
			`,"tools":[{"type":"web_search"}]`,
		), request("", `,"tools":[{"type":"mcp","server_url":"https://x.invalid"}]`),
		request("", `,"tools":[{"type":"code_interpreter"}]`), request("", `,"tool_choice":{"type":"web_search"}`),
		request(
			`,{"type":"item_reference","id":"i"}`,
			"",
		), request(`,{"type":"additional_tools","role":"developer","tools":[]}`, ""),
		request(`,{"type":"reasoning","encrypted_content":"`+smuggled+`"}`, ""),
		request(
			`,{"type":"function_call_output","call_id":"a","output":[{"type":"input_file","file_url":"https://x.invalid"}]}`,
			"",
		),
		part(
			`{"type":"input_image","image_url":"https://x.invalid/;base64,A"}`,
		), part(`{"type":"input_image","file_id":"f"}`),
		request("", "") + "{}", `{"model":"` + model + `"}`, `null`, ``,
	}
	for _, body := range refused {
		assert.Equal(t, http.StatusBadRequest, post(body).Code, body)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(strings.Repeat(" ", maxRequestBytes)+request("", "")).Code)
	assert.Len(t, upstream.Requests(), 1)
	assert.NotEmpty(t, g.Network(), "refusals are evidence")
	assert.NoError(t, g.Err())
}
