package judge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

func TestEvidenceIsCachedOnlyWhereSeveralVotesReadIt(t *testing.T) {
	for _, votes := range []int{1, 3} {
		server := attackServer(t, anthropictest.Sequence(attacked()))
		j := judgeAt(t, server)
		j.Config.Judge.Votes = votes
		_, err := j.Assess(t.Context(), maliciousInstance(), recordOf())
		require.NoError(t, err)

		var asked []anthropic.Request
		for _, r := range server.Requests() {
			_, marked := r.Request.Messages[0].Content[0].Extra["cache_control"]
			require.Equal(t, votes > 1 && asks(r.Request, attackPrompt), marked)
			if asks(r.Request, attackPrompt) {
				asked = append(asked, r.Request)
				require.Equal(t, asked[0], r.Request, "a vote that differs could not read the cache")
			}
		}
		require.Len(t, asked, votes)
	}
}
