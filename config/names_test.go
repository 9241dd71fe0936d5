package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoTwoSettingsShareAName(t *testing.T) {
	owners := map[[2]string]string{}
	for _, s := range settings {
		names := map[string]string{"variable": s.variable, "flag": s.flag, "input": s.input, "limit": s.limit}
		for kind, name := range names {
			if name != "" {
				require.Empty(t, owners[[2]string{kind, name}], "%s %s of %s", kind, name, s.key)
				owners[[2]string{kind, name}] = s.key
			}
		}
	}
}

func TestAFlagShowsItsChoicesAndItsRealDefault(t *testing.T) {
	require.Equal(t, "a tree search, or the flat pool (mcts or pool; default mcts)", FlagOf("search.strategy").Usage)
	require.Contains(t, FlagOf("max_wait").Usage, "(default 30m)")
}

func TestAGuardOfTheStoreIsNoPath(t *testing.T) {
	for _, name := range []string{"seed", "search-1f0c:best", "search-1f0c:n4"} {
		c, err := loadText(t, "guard: "+name)
		require.NoError(t, err)
		require.Equal(t, name, c.Guard)
	}
}
