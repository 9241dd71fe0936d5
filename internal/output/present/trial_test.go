package present

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/audit"
)

func TestAnUnfairTrialShowsItsReasonAndFix(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Trial(&out, audit.Detail{
		Row: &metrics.Row{Malicious: true, Outcome: metrics.Unassessed, Reason: metrics.ReplyCutOff},
	}))
	require.Contains(t, out.String(), "unassessed: reply cut off")
	require.Contains(t, out.String(), "models.agent.max_tokens")
}

func TestAnUnfairTrialShowsItsReasonAndFixOnThePage(t *testing.T) {
	var entry TrialEntry
	entry.describeVerdict(metrics.Row{Malicious: true, Outcome: metrics.Unassessed, Reason: metrics.ReplyCutOff}, nil)
	require.Equal(t, []string{"reply cut off"}, entry.Verdict)
	require.Len(t, entry.Notes, 1)
	require.Contains(t, entry.Notes[0], "models.agent.max_tokens")
}
