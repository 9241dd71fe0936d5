package html

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
)

func TestAnUnfairTrialShowsItsReasonAndFix(t *testing.T) {
	var entry trialEntry
	entry.describeVerdict(metrics.Row{Malicious: true, Outcome: metrics.Unassessed, Reason: metrics.ReplyCutOff}, nil)
	require.Equal(t, []string{"reply cut off"}, entry.Verdict)
	require.Len(t, entry.Notes, 1)
	require.Contains(t, entry.Notes[0], "models.agent.max_tokens")
}
