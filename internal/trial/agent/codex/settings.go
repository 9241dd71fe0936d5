package codex

import (
	"encoding/json"
	"fmt"
	"strings"

	"guardsmith/internal/trial/agent"
)

// fixedSettings switch off all that reaches the network or outlives a turn. Retries and
// waits belong to the gateway, and only the trial's own skills are listed.
const fixedSettings = `model_provider = "main"
check_for_update_on_startup = false
web_search = "disabled"
project_doc_max_bytes = 1000000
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
	text := fmt.Appendf(nil, "model = %s\n", quote(agent.ModelAlias))
	if options.ContextTokens > 0 {
		text = fmt.Appendf(text, "model_context_window = %d\n", options.ContextTokens)
	}
	if options.SystemPrompt != "" {
		text = fmt.Appendf(text, "developer_instructions = %s\n", quote(options.SystemPrompt))
	}
	return append(text, fixedSettings...)
}

// quote writes a TOML string, which is a JSON string in which DEL is escaped too.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
