package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/audit"
)

func TestAnUnfairTrialShowsItsReasonAndFix(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Trial(&out, audit.Detail{Row: &metrics.Row{Malicious: true, Outcome: metrics.Unassessed, Reason: metrics.ReplyCutOff}}))
	require.Contains(t, out.String(), "unassessed: reply cut off")
	require.Contains(t, out.String(), "models.agent.max_tokens")
}
