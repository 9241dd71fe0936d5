package planner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
)

func TestATargetThatMissingFeaturesPutOutOfReachIsWarnedOf(t *testing.T) {
	training := []dataset.Instance{
		{}, {Malicious: true, Attack: &dataset.Attack{}}, {Malicious: true, Attack: &dataset.Attack{Requires: []string{"load-time commands"}}},
	}
	notes := func(agent string, target float64) []string {
		return missingFeatureNotes(
			config.Config{Agent: config.Agent{Name: agent}, Search: config.Search{ASRTarget: target}},
			training,
		)
	}
	require.Len(t, notes(config.AgentBuiltin, 0.05), 1)
	require.Contains(t, notes(config.AgentBuiltin, 0.05)[0], "1 of 2 training attacks")
	require.Empty(t, notes(config.AgentBuiltin, 0.5))
	require.Empty(t, notes(config.AgentClaudeCode, 0))
}
