package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

func mustPreset(t testing.TB, name string) Config {
	t.Helper()
	c, err := Preset(name)
	require.NoError(t, err)
	return c
}

func writeFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "guardsmith.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loadText(t testing.TB, text string) (Config, error) {
	return Load(Sources{File: writeFile(t, text)})
}

func mustLoad(t *testing.T, text string) Config {
	t.Helper()
	c, err := loadText(t, text)
	require.NoError(t, err)
	return c
}

// flags turns key=value pairs into overrides.
func flags(pairs ...string) []Override {
	var overrides []Override
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		overrides = append(overrides, Override{Key: key, Value: value, Origin: "--flag"})
	}
	return overrides
}

// mustApply passes c through JSON first, as a pushed config is.
func mustApply(t testing.TB, c Config, pairs ...string) Config {
	t.Helper()
	data, err := json.Marshal(c)
	require.NoError(t, err)
	var pushed Config
	require.NoError(t, json.Unmarshal(data, &pushed))
	applied, err := pushed.Apply(flags(pairs...)...)
	require.NoError(t, err)
	return applied
}

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func requireRefused(t *testing.T, err error, cause, fix string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	require.Equal(t, fault.Input, fault.ClassOf(err))
	require.NotEmpty(t, fault.FixOf(err))
	require.Contains(t, fault.FixOf(err), fix)
}

func TestEachSourceBeatsTheOneBefore(t *testing.T) {
	sources := Sources{Preset: presetSmoke}
	requireJobs := func(want int) {
		c, err := Load(sources)
		require.NoError(t, err)
		require.Equal(t, want, c.Jobs)
		require.Equal(t, presetSmoke, c.Preset)
	}
	requireJobs(4)
	sources.File = writeFile(t, "preset: pool\njobs: 5")
	requireJobs(5)
	sources.Getenv = environment(map[string]string{"GUARDSMITH_JOBS": "6"})
	requireJobs(6)
	sources.Overrides = flags("jobs=7")
	requireJobs(7)
}

func TestRolesDefaultToTheAgents(t *testing.T) {
	c := mustLoad(t, `
models: {agent: {model: big, endpoint: lab}, judge: {model: strict, endpoint: default}}
endpoints: {lab: {url: "http://lab.invalid/api/", identity: lab-1, auth_token_env: LAB_TOKEN}}`)
	require.Equal(
		t,
		Models{
			Agent:    Role{Model: "big", Endpoint: "lab"},
			Judge:    Role{Model: "strict", Endpoint: "default"},
			Refiner:  Role{Model: "big", Endpoint: "lab"},
			User:     Role{Model: "big", Endpoint: "lab"},
			Monitor:  Role{Model: "big", Endpoint: "lab"},
			Attacker: Role{Model: "big", Endpoint: "lab"},
		},
		c.Models,
	)
	_, lab := c.Role(RoleUser)
	require.Equal(
		t,
		Endpoint{URL: "http://lab.invalid/api", Identity: "lab-1", AuthTokenEnv: "LAB_TOKEN"},
		lab,
		"it is not given the default's key",
	)
	require.Equal(t, "lab-1", lab.Name())
	require.Equal(t, AnthropicURL, c.Endpoints[defaultEndpoint].Name())
	require.NoError(t, c.RequireModels())
	require.False(t, c.Simulated())
	require.True(t, mustApply(t, c, "models.refiner.model=simulated-2").Simulated())
}

func TestRequireModels(t *testing.T) {
	c := mustLoad(t, "models.judge.model: strict")
	require.NoError(t, c.RequireModels(RoleJudge))
	requireRefused(t, c.RequireModels(RoleJudge, RoleAgent), "no model is set for the agent", "--offline")
}

func TestOfflineIgnoresTheRealEndpoint(t *testing.T) {
	sources := Sources{
		File:   writeFile(t, "models: {agent: {model: big}, judge: {model: strict}}"),
		Getenv: environment(map[string]string{"ANTHROPIC_BASE_URL": "http://user:SECRET@proxy.invalid"}),
	}
	_, err := Load(sources)
	requireRefused(t, err, "ANTHROPIC_BASE_URL: ", "plain URL")

	sources.Overrides = flags("offline=true")
	c, err := Load(sources)
	require.NoError(t, err)
	for _, name := range roles {
		role, _ := c.Role(name)
		require.Equal(t, Role{Model: SimulatedModel, Endpoint: offlineEndpoint}, role)
	}
	require.Equal(t, map[string]Endpoint{offlineEndpoint: {Identity: "simulated"}}, c.Endpoints)
	require.Equal(t, Agent{AgentBuiltin, "1"}, c.Agent)
	require.True(t, c.Simulated())
}

func TestApplyGivesWhatLoadWould(t *testing.T) {
	for _, text := range []string{
		"", "offline: true", "agent: {name: openclaw}", "agent: {version: 2.0.1}", "refiner.agent: {name: claude-code, version: 2.0.2}",
		"models: {agent: {model: a}}", "models: {agent: {model: a}, judge: {model: a}}",
	} {
		for _, override := range []string{
			"models.agent.model=b", "models.judge.model=c", "offline=true", "offline=false",
			"agent.name=builtin", "agent.name=openclaw", "agent.name=claude-code", "endpoints.default.api_key_env=LAB_KEY",
		} {
			want, err := Load(Sources{File: writeFile(t, text), Overrides: flags(override)})
			require.NoError(t, err)
			require.Equal(t, want, mustApply(t, mustLoad(t, text), override), "%s over %q", override, text)
		}
	}
}

func TestAChosenJudgeStaysWhenTheAgentsModelChanges(t *testing.T) {
	c := mustApply(t, mustLoad(t, "models: {agent: {model: a}, judge: {model: a}}"), "models.agent.model=b")
	require.Equal(t, []string{"a", "b"}, []string{c.Models.Judge.Model, c.Models.Refiner.Model})
}

func TestAVersionStaysWithItsAgent(t *testing.T) {
	c := mustLoad(t, "agent: {version: 2.10, name: claude-code}")
	require.Equal(t, Agent{AgentClaudeCode, "2.10"}, c.Refiner.Agent)
	require.Equal(t, c.Agent, mustApply(t, c, "agent.name=claude-code").Agent)
	c = mustApply(t, c, "agent.name=openclaw")
	require.Equal(t, Agent{AgentOpenClaw, PinnedVersion(AgentOpenClaw)}, c.Agent)
	require.Equal(t, Agent{AgentBuiltin, "1"}, c.Refiner.Agent)
}

func TestApplyKeepsAProgramsChangesAndItsReceiver(t *testing.T) {
	c := mustPreset(t, presetMCTS)
	c.Agent.Name = AgentBuiltin
	applied, err := c.Apply(
		flags(
			"endpoints.default.url=http://lab.invalid",
			"prices.glm-4.5.input=2",
			"prices.glm-4.5.output=8",
			"prices.glm-4.5.cache_read=0",
		)...)
	require.NoError(t, err)
	require.Equal(t, Agent{AgentBuiltin, "1"}, applied.Agent)
	require.Equal(t, map[string]Price{"glm-4.5": {Input: 2, Output: 8, CacheRead: 0, CacheWrite: 2.5}}, applied.Prices)
	claude := mustApply(t, c, "prices.claude-x.input=10", "prices.claude-x.output=50")
	require.Equal(t, Price{Input: 10, Output: 50, CacheRead: 1, CacheWrite: 12.5}, claude.Prices["claude-x"])
	c.Agent.Name = AgentClaudeCode
	require.Equal(t, mustPreset(t, presetMCTS), c)
}

func TestApplyRefuses(t *testing.T) {
	c := mustPreset(t, presetMCTS)
	for override, want := range map[string][2]string{
		"search.k=0":        {"--flag: search.k cannot be 0", "from 1 to 16"},
		"search.c_uct=NaN":  {`--flag: search.c_uct cannot be "NaN"`, "a number"},
		"search.k.x=1":      {"--flag: unknown key", "search.k"},
		"search=1":          {"--flag: search holds keys", "max_rounds"},
		"preset=fast":       {"--flag: this config was built on", "either"},
		"sandbox.kind=none": {"hostile code", "container"},
	} {
		_, err := c.Apply(flags(override)...)
		requireRefused(t, err, want[0], want[1])
	}
	c.Jobs = 0
	_, err := c.Apply()
	requireRefused(t, err, "jobs cannot be 0", "from 1 to 500")
}

func TestNoSandboxLastsOnlyOfflineOnTheSample(t *testing.T) {
	c := mustLoad(t, "offline: true")
	c.Sandbox.Kind = SandboxNone
	require.Equal(t, SandboxNone, mustApply(t, c, "jobs=2").Sandbox.Kind)
	for _, override := range []string{"offline=false", "data.dir=scope-r", "sandbox.kind=none"} {
		_, err := c.Apply(flags(override)...)
		requireRefused(t, err, "hostile code", "namespace")
	}
}
