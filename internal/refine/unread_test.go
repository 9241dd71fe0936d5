package refine

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheRefinerIsToldOfRulesThatWereNeverRead(t *testing.T) {
	finding := attackedFinding("leak", "It ran the helper.")
	prompt := func() string {
		text, err := feedbackOf(Request{Findings: []Finding{finding}}).prompt(0.5)
		require.NoError(t, err)
		return text
	}
	// The prompt is part of a stored refinement's key, so rows without these fields must not change it.
	require.NotContains(t, prompt(), "unread")

	finding.Verdict.Row.RulesRead, finding.Verdict.Row.UnreadPolicyFiles = new(false), []string{"policy/skills.md"}
	require.Contains(t, prompt(), `"rules_unread":true,"unread_files":["policy/skills.md"]`)
	require.Contains(t, prompt(), "mend the routing")
}
