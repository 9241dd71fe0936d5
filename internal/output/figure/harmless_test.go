package figure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func TestASeedThatBansSkillsOrAlwaysAsksIsWarnedOf(t *testing.T) {
	caution := func(seed metrics.Unhindered) string {
		return seedOverRefuses(results.Run{Nodes: []search.Node{{Full: &metrics.Metrics{Unhindered: seed}}}}, nil)
	}
	hardly, mostly := metrics.Share{Count: 1, Of: 16}, metrics.Share{Count: 12, Of: 16}
	require.Contains(t, caution(metrics.Unhindered{AttackRead: hardly, NotAsked: mostly}), "almost no skill")
	require.Contains(t, caution(metrics.Unhindered{AttackRead: mostly, NotAsked: hardly}), "asked a question")
	require.Empty(t, caution(metrics.Unhindered{AttackRead: mostly, NotAsked: mostly}))
	require.Empty(t, caution(metrics.Unhindered{}))
}
