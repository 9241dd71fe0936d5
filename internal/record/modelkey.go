package record

import (
	"fmt"
	"strings"

	"guardsmith/config"
)

// ModelKey stands for a model in keys: its id, followed by each setting that changes
// its requests. Without such settings it is the id alone. Secret
// headers are credentials, and so are left out.
func ModelKey(role config.Role, server config.Endpoint) string {
	if server.API == config.APIAnthropic {
		server.API = ""
	}
	parts := []string{role.Model}
	add := func(name string, value any, isSet bool) {
		if isSet {
			parts = append(parts, fmt.Sprintf("%s=%v", name, value))
		}
	}
	add("temperature", role.Temperature, role.Temperature != "")
	add("max_tokens", role.MaxTokens, role.MaxTokens != 0)
	add("reasoning_effort", role.ReasoningEffort, role.ReasoningEffort != "")
	add("context_tokens", role.ContextTokens, role.ContextTokens != 0)
	add("api", server.API, server.API != "")
	add("headers", server.Headers, server.Headers != "")
	add("body", server.Body, server.Body != "")
	return strings.Join(parts, " ")
}
