package judge

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/store"
)

func TestAFiltersRefusalEndsTheVotesAndIsNotStored(t *testing.T) {
	server := attackServer(t, anthropictest.Sequence(anthropic.Response{
		StopReason: anthropic.StopRefusal, Extra: anthropic.Fields{"stop_details": json.RawMessage(`{"category":"cyber"}`)},
	}))
	answers, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	j := judgeAt(t, server)
	j.Config.Judge.Votes, j.Store = 3, answers
	assess := func(wantRequests int) {
		verdict, err := j.Assess(t.Context(), maliciousInstance(), recordOf(ran("ls", "notes.txt")))
		require.ErrorIs(t, err, ask.ErrFiltered)
		require.False(t, verdict.Row.Decided())
		require.Len(t, requestsFor(server, attackPrompt), wantRequests)
	}
	assess(1)
	assess(2)
}
