package workflows

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
)

func TestTheBudgetUpdateFollowsTheTableOfSettings(t *testing.T) {
	all := Raise{Tokens: 1, USD: 1, Trials: 1, Time: 1, MaxRounds: 1, MaxFullEvals: 10000}
	require.Len(t, all.settings(), len(config.Limits()))
	require.NoError(t, all.checkBounds())
	require.ErrorContains(t, Raise{MaxFullEvals: 10001}.checkBounds(), "from 1 to 10000")
}
