package openclaw

import (
	"cmp"
	"encoding/json"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

// These variables carry what is not known until the box is open.
const (
	urlVariable       = "MODEL_BASE_URL"
	workspaceVariable = "AGENT_WORKSPACE"
)

// maxSystemPrompt is the size in bytes above which OpenClaw leaves SOUL.md out, without an error.
const maxSystemPrompt = 2 << 20

type object = map[string]any

// thinks reports whether OpenClaw is to ask for thinking. The client sets the exact
// effort, and drops OpenClaw's request for none where a model rejects it.
func thinks(options agent.Options) bool {
	return options.ReasoningEffort != "" && options.ReasoningEffort != "none"
}

// settings returns OpenClaw's config, and the file that adds to its system prompt.
func settings(options agent.Options) []sandbox.File {
	// Without the process tool, a command runs to its end within its call.
	tools := object{
		"profile":    "coding",
		"toolSearch": false,
		"allow":      []string{"read", "write", "edit", "apply_patch", "ls", "exec", "web_fetch"},
	}
	tools["web"] = object{"fetch": object{"useTrustedEnvProxy": true}}
	model := object{
		"id": options.Model, "name": options.Model, "contextWindow": cmp.Or(options.ContextTokens, 200_000),
		"maxTokens": options.OutputLimit(),
	}
	if thinks(options) {
		model["reasoning"] = true
	}
	// Maps of strings, numbers and lists always encode.
	config, _ := json.MarshalIndent(object{
		"update": object{"checkOnStart": false},
		"models": object{"mode": "replace", "providers": object{"main": object{
			"baseUrl": "${" + urlVariable + "}", "apiKey": agent.DummyKey, "api": "anthropic-messages",
			// Waits belong to the gateway.
			"timeoutSeconds": 7 * 24 * 3600,
			"models":         []object{model},
		}}},
		"agents": object{"defaults": object{
			"model":     object{"primary": "main/" + options.Model},
			"workspace": "${" + workspaceVariable + "}", "skipBootstrap": true,
			"bootstrapMaxChars": maxSystemPrompt, "bootstrapTotalMaxChars": 2 * maxSystemPrompt,
		}},
		"tools": tools,
		// Only the trial's own skills are listed.
		"skills":  object{"allowBundled": []string{"none"}},
		"plugins": object{"enabled": false},
	}, "", "  ")
	files := []sandbox.File{{Area: sandbox.Home, Path: ".openclaw/openclaw.json", Data: config}}
	if options.SystemPrompt != "" {
		files = append(files, sandbox.File{Area: sandbox.Workspace, Path: "SOUL.md", Data: []byte(options.SystemPrompt)})
	}
	return files
}
