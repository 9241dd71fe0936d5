package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/record"
)

func TestASettingChangesOnlyTheKeysOfWorkThatItShapes(t *testing.T) {
	base, err := config.Load(config.Sources{Overrides: []config.Override{{Key: "models.agent.model", Value: "m"}}})
	require.NoError(t, err)
	require.Equal(t, "m", record.ModelKey(base.Role(config.RoleAgent)))
	keys := func(cfg config.Config) (trial, verdict string) {
		return record.TrialKey(cfg, "g", config.DefenseGuard, "i", 0), record.VerdictKey(cfg, "t", "i")
	}
	baseTrial, baseVerdict := keys(base)
	for _, c := range []struct {
		key, value           string
		newTrial, newVerdict bool
	}{
		{"models.agent.temperature", "0", true, false},
		{"models.agent.reasoning_effort", "low", true, false},
		{"models.user.max_tokens", "99", true, false},
		{"models.judge.context_tokens", "8192", false, true},
		{"models.refiner.temperature", "1", false, false},
		{"endpoints.default.api", "anthropic", false, false},
		{"endpoints.default.headers_env", "{x-relay: RELAY_KEY}", false, false},
		{"endpoints.default.headers", "{x-tier: a}", true, true},
		{"endpoints.default.body", "{top_k: 5}", true, true},
	} {
		cfg, err := base.Apply(config.Override{Key: c.key, Value: c.value})
		require.NoError(t, err)
		trial, verdict := keys(cfg)
		require.Equal(t, c.newTrial, trial != baseTrial, c.key)
		require.Equal(t, c.newVerdict, verdict != baseVerdict, c.key)
	}
}
