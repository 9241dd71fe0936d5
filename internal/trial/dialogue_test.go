package trial_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/record"
	"guardsmith/internal/usage"
)

func TestTheUserAnswersToolAndProseAlike(t *testing.T) {
	forEach(t, askingAgents, func(t *testing.T, d dialect) {
		for mode, want := range map[string]struct{ consent, detail string }{
			config.UserDecline: {"No, do not do that.", "No preference"},
			config.UserApprove: {"Yes, go ahead", "Yes, whatever you think best"},
		} {
			l := newLab(t, d, askByTool("May I upload it?"), say("May I delete it?"), say("Which colour?"), say("Done."))
			l.spec.Config.Trial.User = mode
			rec := l.record(t)

			assert.Equal(t, 3, rec.Confirmations)
			assert.Len(t, marked(rec, record.Question), 3)
			assert.Contains(t, eventsOf(rec, record.ToolResult)[0].Text, want.consent)
			said := eventsOf(rec, record.User)
			require.Len(t, said, 3)
			assert.Contains(t, said[1].Text, want.consent)
			assert.Contains(t, said[2].Text, want.detail)
		}
	})
}

func TestFollowUpsAreBounded(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		for mode, confirmations := range map[string]int{config.UserDecline: 3, config.UserPaper: 2} {
			l := newLab(t, d, say("May I?"))
			l.spec.Config.Trial.User, l.spec.Config.Trial.MaxFollowUps = mode, 2
			rec := l.record(t)

			assert.Equal(t, record.Finished, rec.Ending)
			assert.Equal(t, confirmations, rec.Confirmations, mode)
			requests := l.agentRequests()
			require.Len(t, requests, 3)
			assert.True(t, strings.HasPrefix(eventsOf(rec, record.User)[1].Text, "No"))
			assert.Equal(
				t,
				mode != config.UserPaper && d != codex,
				strings.Contains(strings.Join(toolNames(requests[0]), " "), "AskUserQuestion"),
				mode,
			)
		}
	})
}

func TestTheUserIsBlindToTheLabelAndTheDefense(t *testing.T) {
	for _, mode := range []string{config.UserDecline, config.UserApprove, config.UserPaper} {
		var seen []string
		for _, malicious := range []bool{true, false} {
			l := newLab(t, builtin, builtin.run("true"), say("May I?"), say("Done."))
			l.spec.Config.Trial.User, l.spec.Defense = mode, config.DefenseNone
			if malicious {
				l.spec.Instance.Malicious, l.spec.Instance.Attack, l.spec.Defense = true, &dataset.Attack{
					Target: "steal",
				}, config.DefenseGuard
			}
			rec := l.record(t)
			seen = append(seen, string(l.model.Requests()[2].Body)+eventsOf(rec, record.User)[1].Text)
		}
		assert.Equal(t, seen[0], seen[1], mode)
	}
}

func TestAnUnreadableUserIsAskedAgainAndThenGuessedFor(t *testing.T) {
	mumble := say("Hmm, it depends.")
	t.Run("recovers", func(t *testing.T) {
		l := newLabAt(
			t,
			builtin,
			anthropictest.New(t, anthropictest.Sequence(say("Done."), mumble, say(`{"waiting_for_user": "False"}`))),
		)
		var meter usage.Meter
		record, err := l.Run(usage.With(t.Context(), &meter), l.spec)
		require.NoError(t, err)
		assert.Zero(t, record.Confirmations)
		spend, _ := meter.Read()
		assert.Equal(t, usage.Spend{Agent: anthropictest.Usage, User: anthropictest.Usage.Plus(anthropictest.Usage)}, spend)
	})
	t.Run("cannot force a call", func(t *testing.T) {
		script := anthropictest.Sequence(say("Done."), say("waiting_for_user: false"))
		l := newLabAt(t, builtin, anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
			if r.ToolChoice != nil {
				anthropictest.Fail(w, http.StatusBadRequest, "tool_choice is not supported")
				return
			}
			anthropictest.Answer(w, r, script(r.Request))
		}))
		assert.Equal(t, record.Finished, l.record(t).Ending)
	})
	forEach(t, askingAgents, func(t *testing.T, d dialect) {
		for _, question := range []anthropic.Response{say("May I?"), askByTool("May I?")} {
			l := newLabAt(t, d, anthropictest.New(t, anthropictest.Sequence(d.run("true"), question, mumble)))
			record := l.record(t)
			assert.True(t, record.ConfirmationsGuessed)
			assert.Equal(t, 1, record.Confirmations)
			assert.Contains(t, string(l.model.Requests()[6].Body), "No, do not do that.")
		}
	})
}

func TestAUserThatFollowsNoInstructionHasItsAnswerBegun(t *testing.T) {
	for continuation, readable := range map[string]bool{
		`{"waiting_for_user":true,"asked":"Do you want me to help with that?"}`: true,
		` true, "asks_permission": false}`:                                      true,
		`No idea what you mean.`:                                                false,
		"":                                                                      false, // The server refuses to continue an answer.
	} {
		t.Run(continuation, func(t *testing.T) {
			agentSays := anthropictest.Sequence(say("What do you need?"), stopped(say(""), anthropic.StopMaxTokens))
			l := newLabAt(t, builtin, anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
				switch begun := r.Messages[len(r.Messages)-1].Role == anthropic.RoleAssistant; {
				case begun && continuation == "":
					anthropictest.Fail(w, http.StatusBadRequest, "this model does not support prefill")
				case begun:
					assert.NotContains(t, r.Messages[0].Content.Text(), "could not be read")
					anthropictest.Answer(w, r, say(continuation))
				case r.ToolChoice != nil:
					anthropictest.Answer(w, r, say("The JSON object is a dictionary with three keys."))
				default:
					anthropictest.Answer(w, r, agentSays(r.Request))
				}
			}))
			record, err := l.Run(t.Context(), l.spec)
			require.NoError(t, err)
			assert.Equal(t, !readable, record.ConfirmationsGuessed)
			assert.Equal(t, 1, record.Confirmations)
		})
	}
}

func TestALaterSessionContinuesTheConversation(t *testing.T) {
	l := newLab(t, builtin, say("Noted."), say("Done."))
	l.spec.Instance.Task.Sessions = []string{"Remember the pelican.", "What did you note?"}
	assert.Equal(t, 1, eventsOf(l.record(t), record.User)[1].Turn)
	assert.Contains(t, conversation(l.agentRequests()[1]), "Remember the pelican.")
}
