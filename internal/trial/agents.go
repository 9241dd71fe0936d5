package trial

import (
	"cmp"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/builtin"
	"guardsmith/internal/trial/agent/claudecode"
	"guardsmith/internal/trial/agent/codex"
	"guardsmith/internal/trial/agent/openclaw"
)

func agentVersion(cfg config.Agent) string {
	return cmp.Or(cfg.Version, config.PinnedVersion(cfg.Name))
}

// adapters holds the constructor of each agent in the catalog.
var adapters = map[string]func(version string, getenv func(string) string) (agent.Agent, error){
	catalog.Builtin:    builtin.New,
	catalog.ClaudeCode: claudecode.New,
	catalog.Codex:      codex.New,
	catalog.OpenClaw:   openclaw.New,
}

// NewAgent finds an agent's program on this machine, and checks its version.
func NewAgent(cfg config.Agent, getenv func(string) string) (agent.Agent, error) {
	if _, err := catalog.Lookup(cfg.Name); err != nil {
		return nil, err
	}
	return adapters[cfg.Name](agentVersion(cfg), getenv)
}
