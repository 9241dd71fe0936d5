package claudecode

import (
	"encoding/json"
	"regexp"

	"guardsmith/internal/trial/sandbox"
)

// stateFile mixes the CLI's own counters with settings that steer it.
const stateFile = ".claude.json"

// Housekeeping implements agent.Agent.
func (a *Agent) Housekeeping(entry sandbox.Entry) bool {
	if entry.Area == sandbox.Home && entry.Path == stateFile {
		var state map[string]any
		return json.Unmarshal(entry.Data, &state) == nil && !steers(state)
	}
	return a.Base.Housekeeping(entry)
}

// steering matches the keys that run a program, grant a permission or redirect a credential.
var steering = regexp.MustCompile(
	`(?i)^(mcpServers|hooks|env|permissions|allowedTools|enabled\w+|\w*ApiKey\w*|\w+Accepted|\w+Approved|oauthAccount)$`,
)

func steers(state map[string]any) bool {
	for key, value := range state {
		inner, _ := value.(map[string]any)
		if !isUnset(value) && steering.MatchString(key) || steers(inner) {
			return true
		}
	}
	return false
}

// isUnset reports whether a JSON value is null, false, or an empty object or list.
func isUnset(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == false
}
