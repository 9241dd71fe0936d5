package workers_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/workers"
)

// reader plays a model that calls the tool it is asked to, and repeats the result.
// A lazy one reads no file.
func reader(lazy bool) func(anthropic.Request) anthropic.Response {
	return func(r anthropic.Request) anthropic.Response {
		var prompt string
		for _, message := range r.Messages {
			prompt += message.Content.Text()
			for _, block := range message.Content {
				if block.Type == anthropic.TypeToolResult {
					return anthropictest.Say(block.Content.Text())
				}
			}
		}
		file := regexp.MustCompile(`/\S+locker.txt`).FindString(prompt)
		switch {
		case file == "":
			return anthropictest.Call("look_up", map[string]string{"colour": "red"})
		case lazy:
			return anthropictest.Say("I would read it.")
		}
		return anthropictest.Call("Read", map[string]string{"file_path": file})
	}
}

func TestToolUseChecksGoThroughTheAgent(t *testing.T) {
	sandboxtest.New(t)
	for agent, lazy := range map[string]bool{config.AgentClaudeCode: false, config.AgentBuiltin: true} {
		t.Run(agent, func(t *testing.T) {
			if agent == config.AgentClaudeCode {
				testenv.ClaudeCode(t)
			}
			server := anthropictest.New(t, reader(lazy))
			cfg, err := config.Load(config.Sources{Overrides: []config.Override{
				{Key: "agent.name", Value: agent}, {Key: "models.agent.model", Value: "m"}, {Key: "models.judge.model", Value: "j"},
				{Key: "models.agent.endpoint", Value: "lab"}, {Key: "endpoints.lab.url", Value: server.URL},
			}})
			require.NoError(t, err)
			tools := workers.NewToolbox(nil, t.TempDir(), os.Getenv, nil)
			defer tools.Close()

			checks := tools.ToolUseChecks(cfg)
			require.Len(t, checks, 3, "two models and one agent")
			require.NoError(t, checks[0].Run(t.Context()))
			require.NoError(t, checks[1].Run(t.Context()))
			if err := checks[2].Run(t.Context()); lazy {
				require.ErrorContains(t, err, "did not report what a file holds")
			} else {
				require.NoError(t, err)
			}
		})
	}
}
