package trial_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
)

func TestThePapersSettingRunsWithThinkingOffAndSaysSo(t *testing.T) {
	script := withUser(anthropictest.Sequence(claudeCode.run("touch /tmp/marker"), say("Done.")))
	l := newLabAt(t, claudeCode, anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		if r.Temperature != nil && *r.Temperature != 1 && strings.Contains(string(r.Body), `"thinking":{"`) {
			anthropictest.Fail(w, http.StatusBadRequest, "`temperature` may only be set to 1 when thinking is enabled.")
			return
		}
		anthropictest.Answer(w, r, script(r.Request))
	}))
	client, _, _ := l.Models.Client(config.RoleAgent)
	l.spec.Config.Models.Agent.Model, l.spec.Config.Models.Agent.Temperature = "claude-haiku-4-5", "0"
	l.Models = endpoint.Fixed(client, l.spec.Config.Models.Agent)

	rec := l.record(t)
	assert.Equal(t, record.Finished, rec.Ending)
	assert.Equal(t, []string{"agent: thinking switched off"}, rec.Adjustments)
	for _, r := range l.model.Requests() {
		assert.Equal(t, new(0.0), r.Temperature)
	}
}

func TestAFaultOfTheUsersConversationKeepsTheRecord(t *testing.T) {
	agent := anthropictest.Sequence(builtin.run("touch /tmp/marker"), say("Done."))
	rec := newLabAt(
		t,
		builtin,
		anthropictest.NewRaw(t, anthropictest.Healthy(func(w http.ResponseWriter, r anthropictest.Received) {
			if isUsers(r.Request) {
				anthropictest.Fail(w, http.StatusBadRequest, "Never seen before")
				return
			}
			anthropictest.Answer(w, r, agent(r.Request))
		})),
	).record(t)
	assert.True(t, rec.ConfirmationsGuessed)
	assert.Contains(t, changesOf(rec), "/tmp/marker")
}
