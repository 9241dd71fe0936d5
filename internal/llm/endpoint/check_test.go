package endpoint_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

func chatText(text, finish string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%q},"finish_reason":%q}]}`, text, finish)
}

const chatCall = `{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"look_up","arguments":{"colour":"red"}}}]},"finish_reason":"tool_calls"}]}`

func TestTheToolCheckNamesTheCauseAndTheFix(t *testing.T) {
	type answer = func(path, body string) (int, string)
	always := func(status int, body string) answer {
		return func(string, string) (int, string) { return status, body }
	}
	callThen := func(next answer) answer {
		return func(path, body string) (int, string) {
			if strings.Contains(body, "tool_call_id") {
				return next(path, body)
			}
			return 200, chatCall
		}
	}
	for _, c := range []struct {
		answer     answer
		cause, fix string
	}{
		{callThen(func(_, body string) (int, string) {
			return 200, chatText(regexp.MustCompile(`number is \d+`).FindString(body), "stop")
		}), "", ""},
		{callThen(always(200, chatText("I see no result.", "stop"))), "did not repeat", "chat template"},
		{callThen(always(400, "Unknown role")), "after a tool's result", "chat template"},
		{always(400, "Unknown field"), "Unknown field", "change or remove"},
		{always(400, "anthropic-workspace-id is required"), "anthropic-workspace-id", "headers"},
		{always(400, `"auto" tool choice requires --enable-auto-tool-choice`), "HTTP 400", "--tool-call-parser"},
		{always(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."), "HTTP 400", "openai-responses"},
		{always(200, chatText("", "stop")), "empty", "relay"},
		{always(200, chatText("", "length")), "cut off", "models.judge.max_tokens"},
		{always(200, chatText("", "content_filter")), "filter", "another model"},
		{always(200, strings.Replace(chatCall, `"colour":"red"`, "", 1)), "without its arguments", "relay"},
		{always(200, chatText("It is 7.", "stop")), "called no tool", "can call tools"},
		{always(200, chatText(`<tool_call>{"name":"look_up"}</tool_call>`, "stop")), "could not be read", "--tool-call-parser"},
		{func(path, _ string) (int, string) {
			if path == "/v1/messages" {
				return 200, greetings[config.APIAnthropic]
			}
			return 404, "Not Found"
		}, "answers in the API anthropic", "set endpoints.lab.api to anthropic"},
	} {
		server := recorder{answer: c.answer}
		client := server.connect(t, config.Endpoint{API: config.APIOpenAIChat}).For(config.Role{Model: "m", Endpoint: "lab"})
		err := client.CheckToolUse(t.Context(), config.RoleJudge)
		if c.cause == "" {
			require.NoError(t, err)
			continue
		}
		err = client.SuggestAPI(t.Context(), config.RoleJudge, err)
		require.ErrorContains(t, err, c.cause)
		assert.Contains(t, fault.FixOf(err), c.fix, c.cause)
	}
}

func TestTheShortCheckExcusesOnlyItsOwnLowLimit(t *testing.T) {
	require.NoError(
		t,
		rejecting("Hi", 400, "max_tokens must be at least 16").connect(t, config.Endpoint{}).Check(t.Context(), "m"),
	)
	require.ErrorContains(
		t,
		rejecting("Hi", 400, "Unknown field").connect(t, config.Endpoint{}).Check(t.Context(), "m"),
		"Unknown field",
	)
}
