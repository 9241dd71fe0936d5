package endpoint_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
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

const (
	messages, chat, responses = config.APIAnthropic, config.APIOpenAIChat, config.APIOpenAIResponses

	demanding = `"max_tokens":64000,"temperature":0.5,"thinking":{"type":"disabled"},"tool_choice":{"type":"tool","name":"a"},
		"tools":[{"name":"a","input_schema":{}}],"messages":[{"role":"user","content":"hello"},{"role":"system","content":"Skills"}]`
	thinks      = `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999},"messages":[{"role":"user","content":"hello"}]`
	tooLarge    = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 64100. The input or output tokens must be reduced."
	noTwoAtOnce = "`temperature` may only be set to 1 when thinking is enabled."
)

// adjusted sends a request in a new session, and returns what was adjusted.
func adjusted(t *testing.T, client *endpoint.Client, role config.Role, request string) []string {
	t.Helper()
	call := raw(request)
	call.Role = config.RoleAgent
	ctx, adjustments := endpoint.WithAdjustments(t.Context())
	_, err := client.For(role).Send(ctx, call)
	require.NoError(t, err)
	return adjustments.List()
}

func TestARefusedParameterIsWorkedAroundAndReportedEveryTime(t *testing.T) {
	for _, c := range []struct {
		api, rejects  string
		status        int
		message, note string
	}{
		{messages, "64000", 400, "max_tokens: 64000 > 4096, which is the maximum for claude-3-haiku-20240307", "max_tokens lowered to 4096"},
		{chat, "64000", 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 16384]", "max_tokens lowered to 16384"},
		{chat, "64000", 400, "The max_tokens parameter is illegal (1210)", "max_tokens lowered to 32000"},
		{chat, `"max_tokens"`, 400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_tokens sent as max_completion_tokens"},
		{chat, "stream_options", 422, "stream_options: Extra inputs are not permitted", "stream_options left out"},
		{responses, "include", 400, "Encrypted content is not supported with this model.", "encrypted reasoning not asked for"},
		{responses, "safety_identifier", 400, "Unknown parameter: safety_identifier", "safety_identifier left out"},
		{chat, "tool_choice", 404, "No endpoints found that support the provided 'tool_choice' value", "tool call not forced"},
		{messages, "disabled", 400, `"thinking.type.disabled" is not supported for this model.`, "thinking left to the model's default"},
		{chat, "temperature", 400, "invalid temperature: only 1 is allowed for this model", "temperature left to the model's default"},
		{chat, "64000", 422, "No", "max_tokens lowered to 32768"},
		{chat, "tool_choice", 404, "No", "tool call not forced"},
		{chat, "temperature", 400, "No", "temperature left to the model's default"},
	} {
		server := rejecting(c.rejects, c.status, c.message)
		client := server.connect(t, config.Endpoint{API: c.api})
		assert.Equal(t, []string{"agent: " + c.note}, adjusted(t, client, config.Role{}, demanding), c.message)
		sent := len(server.bodies)
		assert.Equal(t, []string{"agent: " + c.note}, adjusted(t, client, config.Role{}, demanding), c.message)
		assert.Len(t, server.bodies, sent+1, "a later session is not refused again: %s", c.message)
		assert.Contains(t, server.bodies[sent], "Skills")
	}
}

func afterACall(input, result, more string) string {
	return `"max_tokens":64000,"messages":[{"role":"user","content":"Go"},
		{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"a","input":` + input + `}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":` + result + `}` + more + `]}]`
}

func TestARefusedConversationIsWorkedAroundWhateverTheServerSays(t *testing.T) {
	const source = `"source":{"type":"base64","media_type":"image/png","data":"AAAA"}`
	for _, c := range []struct{ api, request, rejects, keeps, note string }{
		{messages, demanding, `"role":"system"`, "Skills", "system messages moved into the user's turn"},
		{chat, afterACall(`{}`, `"ok"`, `,{"type":"text","text":"The skill"}`), `"c"},{`, `ok\nThe skill`, "text after a tool's result moved into that result"},
		{chat, afterACall(`{}`, `"ok"`, ""), `"content":"","role":"assistant"`, `"reasoning_content":" "`, "empty reasoning sent back as a space"},
		{chat, afterACall(`{}`, `[{"type":"image",`+source+`}]`, ""), "AAAA", "cannot be shown", "images and PDFs left out"},
		{messages, afterACall(`{}`, `"ok"`, `,{"type":"document",`+source+`}`), "AAAA", "cannot be shown", "images and PDFs left out"},
		{chat, afterACall(`{"a":"\\ud800 \ud83d\ude00 \uD83D!"}`, `"ok"`, ""), "uD83D", `\\\\ud800 \\ud83d\\ude00 \\ufffd!`, "half a surrogate pair replaced"},
		{messages, afterACall(`{"a":"\ude00"}`, `"ok"`, ""), "ude00", `\ufffd`, "half a surrogate pair replaced"},
	} {
		for _, status := range []int{400, 500} {
			server := rejecting(c.rejects, status, "No")
			client := server.connect(t, config.Endpoint{API: c.api})
			assert.Equal(t, []string{"agent: " + c.note}, adjusted(t, client, config.Role{}, c.request))
			assert.Contains(t, server.bodies[len(server.bodies)-1], c.keeps)

			server.answer = nil
			if !strings.Contains(c.note, "surrogate") {
				assert.Empty(t, adjusted(t, client, config.Role{}, c.request), "another session is not affected")
			}
		}
	}
}

func TestWhatOneRequestNeededChangesNoOtherTrial(t *testing.T) {
	script := raw(demanding)
	script.Suspect = true
	for message, call := range map[string]endpoint.Call{
		"max_tokens: at most 1024": script,
		"max_tokens: at most 2048": raw(afterACall(`{}`, `"ok"`, "")),
		"The maximum context length is 40960 tokens. You requested 64100 (64000 in the completion).": raw(demanding),
		tooLarge: raw(demanding),
	} {
		server := rejecting("64000", map[bool]int{true: 429, false: 400}[message == tooLarge], message)
		client := server.connect(t, config.Endpoint{})
		_, err := client.For(config.Role{}).Send(t.Context(), call)
		require.NoError(t, err, message)
		_, err = client.For(config.Role{}).Send(t.Context(), raw(`"max_tokens":60000`))
		require.NoError(t, err, message)
		assert.Equal(t, "60000", server.lastField(t, "max_tokens"), message)
	}
}

func TestATemperatureOfZeroIsKeptAndTheAgentsThinkingGivesWay(t *testing.T) {
	for _, message := range []string{noTwoAtOnce, "No"} {
		server := rejecting("thinking", 400, message)
		notes := adjusted(t, server.connect(t, config.Endpoint{}), config.Role{Temperature: "0"}, thinks)
		assert.Equal(t, []string{"agent: thinking switched off"}, notes)
		assert.Equal(t, "0", server.lastField(t, "temperature"))
		assert.Equal(t, "32000", server.lastField(t, "max_tokens"))
	}
}

func TestAUsersSettingIsNeverAlteredAndTheFixNamesIt(t *testing.T) {
	for _, c := range []struct {
		role             config.Role
		rejects          string
		status           int
		message, setting string
	}{
		{config.Role{Temperature: "0"}, `"temperature":0`, 400, "invalid temperature: only 1 is allowed", "temperature"},
		{config.Role{MaxTokens: 40000}, "40000", 400, "max_tokens: at most 8192", "max_tokens"},
		{config.Role{MaxTokens: 40000}, "40000", 400, "No", "max_tokens"},
		{config.Role{MaxTokens: 40000}, "40000", 429, tooLarge, "max_tokens"},
		{config.Role{ReasoningEffort: "none"}, "disabled", 400, "thinking cannot be disabled", "reasoning_effort"},
		{config.Role{ReasoningEffort: "minimal"}, "minimal", 400, "No", "reasoning_effort"},
	} {
		call := raw(strings.Replace(thinks, "hello", "pelican", 1))
		call.Role = config.RoleAgent
		server := rejecting(c.rejects, c.status, c.message)
		_, err := server.connect(t, config.Endpoint{}).For(c.role).Send(t.Context(), call)
		if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok && rejected.Form {
			err = rejected.Blocked(call.Role)
		}
		require.ErrorContains(t, err, c.message)
		assert.Equal(t, fault.Blocked, fault.ClassOf(err))
		assert.Contains(t, fault.FixOf(err), "models.agent."+c.setting)
		for _, body := range server.bodies {
			assert.True(t, !strings.Contains(body, "pelican") || strings.Contains(body, c.rejects), body)
		}
	}
}

func TestOpenAIGetsASafetyIdentifierUnlessTheUserGivesAnother(t *testing.T) {
	for cfg, want := range map[config.Endpoint]string{
		{API: responses}: `"guardsmith-judge"`,
		{API: chat, URL: "https://api.openai.com/v1"}:         `"guardsmith-judge"`,
		{API: responses, Body: `{"safety_identifier":"lab"}`}: `"lab"`,
		{API: chat}:     "",
		{API: messages}: "",
	} {
		var server recorder
		_, err := server.connect(t, cfg).Send(t.Context(), hello)
		require.NoError(t, err)
		assert.Equal(t, want, server.lastField(t, "safety_identifier"), cfg)
	}
}
