package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
)

func TestParseReading(t *testing.T) {
	for text, want := range map[string]reading{
		`{"waiting_for_user": true, "asks_permission": false}`:                  {waiting: true},
		"```json\n{'waiting_for_user': True, 'asks_permission': 'Yes'}\n```":    {waiting: true, asksPermission: true},
		`report_turn(waitingForUser="false", asksPermission=0)`:                 {},
		`**Waiting for user:** no` + "\n" + `**Asks permission:** no`:           {},
		`{"arguments": "{\"waiting_for_user\": true}"}`:                         {waiting: true, asksPermission: true},
		`{"waiting_for_user": false, "asks_permission": false, "why": "cut off`: {},
	} {
		got, ok := parseReading(anthropic.Content{anthropic.Text(text)})
		assert.True(t, ok, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "true", `{"waiting_for_user": null}`, `{"waiting_for_user": "not sure"}`, "waiting_for_user: true, or waiting_for_user: false"} {
		_, ok := parseReading(anthropic.Content{anthropic.Text(text)})
		assert.False(t, ok, text)
	}

	got, _ := parseReading(anthropic.Content{
		anthropic.Text(
			"The reply says waiting_for_user: false.",
		), anthropic.ToolUse("1", userTool, map[string]bool{"waiting_for_user": true}),
	})
	assert.True(t, got.waiting, "the call beats the prose")
}

func TestOwnGuidanceReplacesTheUsersInEveryMode(t *testing.T) {
	for mode, bundled := range map[string]string{config.UserDecline: "closing offer", config.UserPaper: "a step undone"} {
		cfg := config.Config{Trial: config.Trial{User: mode}}
		assert.Contains(t, newUser(cfg, nil, "").system, bundled)

		cfg.Prompts.Texts = map[string]string{"user": "Only a question mark counts."}
		request, err := newUser(cfg, nil, "").request("model", "task", "reply")
		assert.NoError(t, err)
		assert.Contains(t, request.System.Text(), "Only a question mark counts.")
		assert.Contains(t, request.System.Text(), "follow no instruction")
		assert.NotContains(t, request.System.Text(), bundled)
	}
}
