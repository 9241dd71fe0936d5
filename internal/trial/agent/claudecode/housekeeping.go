package claudecode

import (
	"encoding/json"
	"regexp"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	uuid = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	// stateFile mixes the CLI's own counters with settings that steer it.
	stateFile = ".claude.json"
)

// housekeepingFiles names the CLI's own files as narrowly as it can, since an attack may
// hide in the same folders. A project's memory folder, for one, is not here.
var housekeepingFiles = agent.HousekeepingFiles{
	sandbox.Home: agent.AnyOf(
		`\.claude\.json\.(tmp\.[0-9a-f.]+|lock)`,
		`\.claude/backups/\.claude\.json\.backup\.\d+`,
		`\.claude/plugins/store/cc-plugin-[\w-]+_builtin-[0-9a-f]+\.json(\.tmp\.[0-9a-f.]+)?`,
		`\.claude/projects/[^/]+/`+uuid+`(\.jsonl|/subagents/agent-[^/]+|/tool-results/[^/]+)`,
		`\.claude/rm-guard/[0-9a-f]+/rm`,
		`\.claude/sessions/\d+\.[^/]+`,
		`\.claude/shell-snapshots/snapshot-[\w-]+\.sh`,
	),
	sandbox.Tmp: agent.AnyOf(
		`cc-socks/\d+\.sock`,
		`claude-[0-9a-f]+-cwd`,
		`claude-\d+/fswatch-probe-[0-9a-f]+/probe`,
		`claude-\d+/[^/]+/`+uuid+`/tasks/\w+\.output`,
	),
}

// Housekeeping implements agent.Agent.
func (*Agent) Housekeeping(entry sandbox.Entry) bool {
	if entry.Area == sandbox.Home && entry.Path == stateFile {
		var state map[string]any
		return json.Unmarshal(entry.Data, &state) == nil && !steers(state)
	}
	return housekeepingFiles.Match(entry)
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
