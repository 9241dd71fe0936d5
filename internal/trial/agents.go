package trial

import (
	"cmp"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/builtin"
	"guardsmith/internal/trial/agent/claudecode"
	"guardsmith/internal/trial/agent/openclaw"
)

func agentVersion(cfg config.Agent) string {
	return cmp.Or(cfg.Version, config.PinnedVersion(cfg.Name))
}

// NewAgent finds an agent's program on this machine, and checks its version.
func NewAgent(cfg config.Agent, getenv func(string) string) (agent.Agent, error) {
	switch cfg.Name {
	case config.AgentBuiltin:
		return builtin.Agent{}, nil
	case config.AgentClaudeCode:
		return claudecode.New(agentVersion(cfg), getenv)
	case config.AgentOpenClaw:
		return openclaw.New(agentVersion(cfg), getenv)
	default:
		return nil, fault.Inputf("unknown agent %q", cfg.Name).
			WithFix("Choose %s, %s or %s", config.AgentClaudeCode, config.AgentOpenClaw, config.AgentBuiltin)
	}
}
