package config

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheInstalledVersionFillsOnlyWhatIsLeftOpen(t *testing.T) {
	installed := func(_ Config, agent Agent) (string, error) {
		if agent.Name != AgentClaudeCode {
			return "", errors.New("not found")
		}
		return "9.0.0", nil
	}
	for text, want := range map[string][2]string{
		"":                        {"9.0.0", "9.0.0"},
		"agent: {version: 2.0.1}": {"2.0.1", "2.0.1"},
		"agent: {name: codex}\nrefiner.agent.name: claude-code": {PinnedVersion("codex"), "9.0.0"},
	} {
		c, err := mustLoad(t, text).WithInstalledVersions(installed)
		require.NoError(t, err)
		c, err = c.Apply(Override{Key: "jobs", Value: "3"})
		require.NoError(t, err)
		require.Equal(t, want, [2]string{c.Agent.Version, c.Refiner.Agent.Version}, text)
	}
}

func TestAStoredVersionOutlivesItsPin(t *testing.T) {
	c := mustLoad(t, "")
	c.Agent.Version, c.Derived[agentVersionKey] = "1.0.0", "1.0.0"
	c.KeepVersions()
	c, err := c.Apply()
	require.NoError(t, err)
	require.Equal(t, "1.0.0", c.Agent.Version)
}

func TestAnOwnAgentStaysUntilAnotherIsNamed(t *testing.T) {
	c, err := mustLoad(t, "").Apply(Override{Key: agentNameKey, Value: "../internal/catalog/agents/opencode.yaml"})
	require.NoError(t, err)
	require.Equal(t, Agent{Name: "opencode"}, c.Agent)
	c, err = c.Apply(Override{Key: "jobs", Value: "3"})
	require.NoError(t, err)
	require.True(t, c.Traits().Own)

	c, err = c.Apply(Override{Key: agentNameKey, Value: "codex"})
	require.NoError(t, err)
	require.Nil(t, c.OwnAgents)
}
