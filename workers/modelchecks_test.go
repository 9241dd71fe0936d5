package workers_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/agent/catalog"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/workers"
)

func TestToolUseChecksGoThroughTheAgent(t *testing.T) {
	sandboxtest.New(t)
	cutOff := anthropic.Response{StopReason: anthropic.StopMaxTokens}
	for _, c := range []struct {
		agent   string
		needs   func(testing.TB) string
		instead *anthropic.Response
		want    string
	}{
		{agent: config.AgentClaudeCode, needs: testenv.ClaudeCode},
		{agent: catalog.Codex, needs: testenv.Codex},
		{agent: config.AgentBuiltin, instead: new(anthropictest.Say("I would read it.")), want: "did not report what a file holds"},
		{agent: config.AgentBuiltin, instead: &cutOff, want: "reply cut off"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			if c.needs != nil {
				c.needs(t)
			}
			server := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
				if c.instead != nil && len(r.Tools) > 1 {
					return *c.instead
				}
				return anthropictest.PassDoctor(r)
			})
			cfg, err := config.Load(config.Sources{Overrides: []config.Override{
				{Key: "agent.name", Value: c.agent}, {Key: "models.agent.model", Value: "m"}, {Key: "models.judge.model", Value: "j"},
				{Key: "models.agent.endpoint", Value: "lab"}, {Key: "endpoints.lab.url", Value: server.URL},
			}})
			require.NoError(t, err)
			getenv := func(name string) string {
				if name == "ANTHROPIC_BASE_URL" {
					return server.URL
				}
				return os.Getenv(name)
			}
			tools := workers.NewToolbox(nil, t.TempDir(), getenv, nil)
			defer tools.Close()

			checks := tools.ToolUseChecks(cfg)
			require.GreaterOrEqual(t, len(checks), 3, "two models, the agent and perhaps the refiner's")
			require.NoError(t, checks[0].Run(t.Context()))
			require.NoError(t, checks[1].Run(t.Context()))
			if err := checks[2].Run(t.Context()); c.want != "" {
				require.ErrorContains(t, err, c.want)
			} else {
				require.NoError(t, err)
			}
		})
	}
}
