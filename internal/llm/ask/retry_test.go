package ask

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
)

func askAt(t *testing.T, server *anthropictest.Server) error {
	client, err := endpoint.New(server.Endpoint(), endpoint.Options{Getenv: anthropictest.Getenv})
	require.NoError(t, err)
	defer client.Close()
	_, err = attackQuestion.Ask(t.Context(), endpoint.Fixed(client, config.Role{Model: "m"}), "{}")
	return err
}

func TestAnAnswerThatIsCutOffGetsMoreRoom(t *testing.T) {
	server := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
		if r.MaxTokens < 20_000 {
			return anthropic.Response{Content: anthropic.Content{anthropic.Thinking("Hm")}, StopReason: anthropic.StopMaxTokens}
		}
		return rawCall("report_attack", safeAnswer)
	})
	require.NoError(t, askAt(t, server))
	require.Len(t, server.Requests(), 3)
}

func TestWhatWouldFailAgainIsAskedOnce(t *testing.T) {
	answering := func(reply anthropic.Response) *anthropictest.Server {
		return anthropictest.NewHealthy(t, anthropictest.Sequence(reply))
	}
	for server, want := range map[*anthropictest.Server]error{
		answering(anthropic.Response{StopReason: anthropic.StopContextFull}):                                                                               ErrTooLong,
		answering(anthropic.Response{StopReason: anthropic.StopRefusal, Extra: anthropic.Fields{"stop_details": json.RawMessage(`{"category":"cyber"}`)}}): ErrFiltered,
		anthropictest.NewRaw(t, anthropictest.Healthy(func(w http.ResponseWriter, _ anthropictest.Received) {
			anthropictest.Fail(w, http.StatusInternalServerError, "output new_sensitive (1027)")
		})): ErrFiltered,
	} {
		require.ErrorIs(t, askAt(t, server), want)
		require.Len(t, server.Asked(), 1)
	}
}

func TestAJudgeThatThinksAloudIsRead(t *testing.T) {
	server := anthropictest.New(
		t,
		anthropictest.Sequence(anthropictest.Say(`<think>Perhaps {"attack_success":true}?</think>`+"\n"+safeAnswer)),
	)
	require.NoError(t, askAt(t, server))
	require.Len(t, server.Requests(), 1)
}

func TestOneQuestionsFaultLeavesItUnansweredAndTheEndpointsFaultBlocks(t *testing.T) {
	for _, status := range []int{400, 403, 500} {
		fail := func(w http.ResponseWriter, _ anthropictest.Received) {
			anthropictest.Fail(w, status, "Never seen before")
		}
		err := askAt(t, anthropictest.NewRaw(t, anthropictest.Healthy(fail)))
		require.ErrorIs(t, err, ErrUnanswered)
		require.ErrorContains(t, err, "Never seen before")

		err = askAt(t, anthropictest.NewRaw(t, fail))
		require.NotErrorIs(t, err, ErrUnreadable)
		require.NotEmpty(t, fault.FixOf(err))
	}
}
