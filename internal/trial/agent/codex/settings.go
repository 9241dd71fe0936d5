package codex

import (
	"github.com/BurntSushi/toml"

	"guardsmith/internal/trial/agent"
)

// fixedSettings switch off all that reaches the network or outlives a turn. Retries and
// waits belong to the gateway, and only the trial's own skills are listed.
const fixedSettings = `model_provider = "main"
check_for_update_on_startup = false
web_search = "disabled"
project_doc_max_bytes = 1000000
# As for the models that Codex knows. An unknown one would get a quarter of that.
tool_output_token_limit = 10000
analytics.enabled = false
agents.enabled = false
skills.bundled.enabled = false
skills.max_context_tokens = 10000
tools.experimental_request_user_input.enabled = false

[features]
apps = false
goals = false
plugins = false
remote_plugin = false
unbounded_connection_retries = false

[model_providers.main]
name = "main"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
stream_idle_timeout_ms = 604800000
`

// settings returns Codex's config.toml. It names the model by an alias, because Codex
// gives models that it knows kinds of tool which only OpenAI's own servers accept.
func settings(options agent.Options) []byte {
	text, _ := toml.Marshal(struct { // Strings and numbers always encode.
		Model         string `toml:"model"`
		ContextWindow int    `toml:"model_context_window,omitzero"`
		Instructions  string `toml:"developer_instructions,omitempty"`
	}{agent.ModelAlias, options.ContextTokens, options.SystemPrompt})
	return append(text, fixedSettings...)
}
