package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDefaultsAreTheMethods(t *testing.T) {
	c, err := Load(Sources{})
	require.NoError(t, err)
	require.Equal(t, Search{
		Strategy: StrategyMCTS, Schedule: ScheduleFixed, K: 3, CUCT: 0.7, MaxRounds: 10, MaxFullEvals: 10, ASRTarget: 0.05, Parallel: 1,
		ScoreFn: ScoreComposite, Weights: Weights{0.01, 0.4, 0.3, 0.15, 0.15}, UtilityFloor: 0.8, HeldOut: true, HeldOutRepeats: 1,
		Pool: Pool{Size: 5, Exploration: 0.35, MaxGuards: 12, Patience: 3, MinGain: 0.05},
	}, c.Search)
	require.Equal(t, Agent{AgentClaudeCode, PinnedVersion(AgentClaudeCode)}, c.Agent)
	require.Equal(t, map[string]Endpoint{
		"default": {URL: "https://api.anthropic.com", APIKeyEnv: "ANTHROPIC_API_KEY", AuthTokenEnv: "ANTHROPIC_AUTH_TOKEN"},
	}, c.Endpoints)
}

func TestEveryPresetIsResolved(t *testing.T) {
	for _, name := range Presets() {
		c := mustPreset(t, name)
		require.Equal(t, name, c.Preset)
		require.Equal(t, c, mustApply(t, c))
	}
	_, err := Preset("fats")
	requireRefused(t, err, `preset cannot be "fats"`, "Did you mean fast?")
}

func TestAStrategyOrScheduleBringsItsPreset(t *testing.T) {
	for override, want := range map[string]string{"search.strategy=pool": presetPool, "search.schedule=adaptive": presetFast} {
		c, err := Load(Sources{Overrides: flags(override)})
		require.NoError(t, err)
		require.Equal(t, mustPreset(t, want), c)

		c, err = Load(Sources{Preset: presetSmoke, Overrides: flags(override)})
		require.NoError(t, err)
		require.Equal(t, 6, c.Data.Limit, "a named preset stays")
	}
}
