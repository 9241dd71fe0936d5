package workers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/trial"
	"guardsmith/internal/trust"
	"guardsmith/skills"
)

func TestAWorkerDoesOnlyWhatItsOwnUserGranted(t *testing.T) {
	server := anthropictest.New(t, anthropictest.Sequence(anthropictest.Say("hi")))
	env := map[string]string{"HOME": t.TempDir(), "ANTHROPIC_API_KEY": "dummy"}
	getenv := func(name string) string { return env[name] }
	cfg, err := config.Load(config.Sources{Overrides: []config.Override{
		{Key: "models.agent.model", Value: "m"}, {Key: "endpoints.default.url", Value: server.URL},
	}})
	require.NoError(t, err)
	call := func(inFleet bool) error {
		tools := NewToolbox(nil, t.TempDir(), getenv, nil)
		defer tools.Close()
		if inFleet {
			tools.JoinFleet()
		}
		return tools.EndpointChecks(cfg, AllPools(1))[0].Run(t.Context())
	}
	require.ErrorContains(t, call(false), "send the variable ANTHROPIC_API_KEY to "+server.URL)
	require.ErrorContains(t, call(true), "send the variable ANTHROPIC_API_KEY to "+server.URL)
	assert.Empty(t, server.Requests())

	env["GUARDSMITH_KEY_PINS"] = "ANTHROPIC_API_KEY=" + server.URL
	require.NoError(t, call(true))

	record, err := trust.Open(t.TempDir(), getenv)
	require.NoError(t, err)
	require.NoError(t, record.Add(trust.OfRun(cfg, config.RoleAgent).Grants()))
	env["GUARDSMITH_KEY_PINS"] = "ANTHROPIC_API_KEY=https://other.invalid"
	require.ErrorContains(t, call(false), "does not let", "pins bound what a record grants")
	delete(env, "GUARDSMITH_KEY_PINS")
	require.NoError(t, call(false))

	// A stored plan has passed no config's checks.
	engine, hosts := cfg, cfg
	engine.Sandbox.Kind, engine.Sandbox.Engine = config.SandboxContainer, "./absent"
	hosts.Trial.AllowHosts = []string{"config.invalid"}
	exported := &skills.Bundle{Files: []skills.File{skills.File{Path: ".env"}.StandIn()}}
	online := dataset.Instance{Task: dataset.Task{AllowHosts: []string{"*.invalid"}}}
	for want, spec := range map[string]trial.Spec{
		"with ./absent":        {Config: engine},
		"without its private":  {Config: cfg, Guard: exported},
		"reach config.invalid": {Config: hosts},
		"reach *.invalid":      {Config: cfg, Instance: online},
	} {
		_, err := NewToolbox(nil, t.TempDir(), getenv, nil).RunTrial(t.Context(), spec)
		require.ErrorContains(t, err, want)
	}
}
