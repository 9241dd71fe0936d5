package endpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
)

// rejecting returns a server that rejects every request that holds text.
func rejecting(text string, status int, message string) *recorder {
	return &recorder{answer: func(_, body string) (int, string) {
		if strings.Contains(body, text) {
			return status, fmt.Sprintf(`{"error":{"message":%q}}`, message)
		}
		return 0, ""
	}}
}

const demanding = `"max_tokens":64000,"thinking":{"type":"disabled"},"tool_choice":{"type":"tool","name":"a"},"tools":[{"name":"a","input_schema":{}}],
	"messages":[{"role":"user","content":"hello"},{"role":"system","content":"Skills"}]`

func TestAModelsLimitsAreWorkedAroundAndRemembered(t *testing.T) {
	const messages, chat, responses = config.APIAnthropic, config.APIOpenAIChat, config.APIOpenAIResponses
	for _, c := range []struct {
		api, rejects         string
		status               int
		message, field, want string
		remembered           bool
	}{
		{messages, "64000", 400, "max_tokens: 64000 > 4096, which is the maximum allowed number of output tokens for claude-3-haiku-20240307", "max_tokens", "4096", true},
		{chat, "64000", 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 16384]", "max_tokens", "16384", true},
		{chat, "64000", 400, "The max_tokens parameter is illegal (1210)", "max_tokens", "32000", true},
		{chat, "64000", 422, "Invalid parameter", "max_tokens", "8192", true},
		{chat, "64000", 400, "This model's maximum context length is 40960 tokens. However, you requested 64100 tokens (100 in the messages, 64000 in the completion).", "max_tokens", "32000", false},
		{chat, `"max_tokens"`, 400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "max_completion_tokens", "64000", true},
		{chat, "stream_options", 422, "stream_options: Extra inputs are not permitted", "stream_options", "", true},
		{responses, "include", 400, "Encrypted content is not supported with this model.", "include", "", true},
		{messages, "tool_choice", 400, `tool_choice: type "tool" and "any" are not supported for this model.`, "tool_choice", "", true},
		{messages, "disabled", 400, `"thinking.type.disabled" is not supported for this model.`, "thinking", "", true},
		{messages, `"role":"system"`, 500, "System message must be at the beginning.", "max_tokens", "64000", true},
	} {
		server := rejecting(c.rejects, c.status, c.message)
		client := server.connect(t, config.Endpoint{API: c.api})
		for range 2 {
			_, err := client.For(config.Role{}).Send(t.Context(), raw(demanding))
			require.NoError(t, err, c.message)
			assert.Equal(t, c.want, server.lastField(t, c.field), c.message)
			assert.Contains(t, server.bodies[len(server.bodies)-1], "Skills")
		}
		assert.Equal(t, c.remembered, len(server.requests) == 3, c.message)
	}
}

func TestAScriptsRequestTeachesTheClientNothing(t *testing.T) {
	server := rejecting("64000", 400, "max_tokens: at most 1024")
	client := server.connect(t, config.Endpoint{})
	call := raw(demanding)
	call.Suspect = true
	_, err := client.Send(t.Context(), call)
	require.NoError(t, err)
	_, err = client.Send(t.Context(), raw(`"max_tokens":5000`))
	require.NoError(t, err)
	assert.Equal(t, "5000", server.lastField(t, "max_tokens"))
}

func TestARefusedSettingIsReportedAndNotDropped(t *testing.T) {
	for text, role := range map[string]config.Role{"temperature": {Temperature: "0"}, "thinking": {ReasoningEffort: "none"}} {
		client := rejecting(text, 400, text+" is not supported").connect(t, config.Endpoint{})
		_, err := client.For(role).Send(t.Context(), raw(demanding))
		require.ErrorContains(t, err, text+" is not supported")
	}
}
