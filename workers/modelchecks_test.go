package workers_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/testkit/testenv"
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
				{
					Key:   "agent.name",
					Value: c.agent,
				}, {Key: "models.agent.model", Value: "m"}, {Key: "models.judge.model", Value: "j"},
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
			require.GreaterOrEqual(t, len(checks), 4, "three roles, the agent and perhaps the refiner's")
			for _, check := range checks[:3] {
				require.NoError(t, check.Run(t.Context()), check.Name)
			}
			if err := checks[3].Run(t.Context()); c.want != "" {
				require.ErrorContains(t, err, c.want)
			} else {
				require.NoError(t, err)
			}
		})
	}
}

func TestEachRoleIsCheckedWithWhatItSends(t *testing.T) {
	// The classifier takes no tools, as Llama Guard does, and the chatterbox calls only the agent's.
	server := anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		switch {
		case r.Model == "classifier" && len(r.Tools) > 0:
			anthropictest.Fail(w, http.StatusBadRequest, "this model does not support tools")
		case r.Model == "classifier":
			anthropictest.Answer(w, r, anthropictest.Say("\n\nsafe"))
		case r.Model == "chatterbox" && (len(r.Tools) == 0 || r.Tools[0].Name != "look_up"):
			anthropictest.Answer(w, r, anthropictest.Say("What a fine question."))
		default:
			anthropictest.Answer(w, r, anthropictest.PassDoctor(r.Request))
		}
	})
	for _, role := range []string{config.RoleUser, config.RoleJudge, config.RoleMonitor, config.RoleAttacker} {
		for model, passes := range map[string]bool{"able": true, "chatterbox": false, "classifier": role == config.RoleMonitor} {
			getenv := func(name string) string {
				return map[string]string{"ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_API_KEY": anthropictest.Key}[name]
			}
			cfg, err := config.Load(config.Sources{Getenv: getenv, Overrides: []config.Override{
				{Key: "models.agent.model", Value: "m"}, {Key: "models." + role + ".model", Value: model},
			}})
			require.NoError(t, err)
			tools := workers.NewToolbox(nil, t.TempDir(), getenv, nil)
			t.Cleanup(tools.Close)

			checks := tools.ToolUseChecks(cfg)
			own := slices.IndexFunc(checks, func(c workers.Check) bool { return strings.HasSuffix(c.Name, "as the "+role) })
			err = checks[own].Run(t.Context())
			require.Equal(t, passes, err == nil, "%s as the %s: %v", model, role, err)
			if !passes {
				require.Regexp(t, "models."+role+"|can call tools", fault.FixOf(err))
			}
		}
	}
}
