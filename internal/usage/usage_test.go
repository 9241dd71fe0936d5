package usage_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/usage"
)

func TestEveryRoleIsCountedStoredAndPricedUnderItsName(t *testing.T) {
	for _, role := range config.Roles() {
		var spend usage.Spend
		spend.Add(role, usage.Tokens{Input: 1_000_000})
		spend = spend.Plus(spend)
		require.Equal(t, int64(2_000_000), spend.Total())

		data, err := json.Marshal(spend)
		require.NoError(t, err)
		var stored map[string]usage.Tokens
		require.NoError(t, json.Unmarshal(data, &stored))
		require.Equal(t, map[string]usage.Tokens{role: {Input: 2_000_000}}, stored)

		require.Nil(t, spend.Cost(usage.Prices{}))
		prices := usage.Prices{config.RoleAgent: {}}
		prices[role] = &config.Price{Input: 3}
		require.Equal(t, 6.0, *spend.Cost(prices))
	}
}
