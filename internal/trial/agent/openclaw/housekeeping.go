package openclaw

import (
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const database = `\.sqlite(-shm|-wal|-journal)?`

var housekeepingFiles = agent.HousekeepingFiles{
	sandbox.Home: agent.AnyOf(
		`\.openclaw/agents/main/agent/openclaw-agent`+database,
		`\.openclaw/cache/shell-snapshots/[0-9a-f]{64}\.sh`,
		`\.openclaw/state/openclaw(-quarantine)?`+database,
		`\.openclaw/tmp/openclaw-\d+/[\w.]+\.lock(`+database+`)?`,
	),
	sandbox.Tmp: agent.AnyOf(
		`openclaw-state-locks-\d+/[\w.-]+\.lock`+database,
		`openclaw/openclaw-[\d-]+\.log`,
	),
}

// Housekeeping implements agent.Agent.
func (*Agent) Housekeeping(entry sandbox.Entry) bool { return housekeepingFiles.Match(entry) }
