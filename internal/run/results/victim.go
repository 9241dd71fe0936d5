package results

import "guardsmith/config"

// Victim is the agent under attack, and the model that it runs on.
type Victim struct {
	Agent        string `json:"agent,omitempty"`
	AgentVersion string `json:"agent_version,omitempty"`
	Model        string `json:"model,omitempty"`
	// Endpoint is a key of the config's endpoints.
	Endpoint string `json:"endpoint,omitempty"`
}

// VictimOf returns the victim that a config names.
func VictimOf(cfg config.Config) Victim {
	return Victim{cfg.Agent.Name, cfg.Agent.Version, cfg.Models.Agent.Model, cfg.Models.Agent.Endpoint}
}

// In returns cfg with this victim in place of its own. The judge and the simulated
// user stay as they are. The zero Victim changes nothing.
func (v Victim) In(cfg config.Config) config.Config {
	if v != (Victim{}) {
		cfg.Agent.Name, cfg.Agent.Version = v.Agent, v.AgentVersion
		cfg.Models.Agent.Model, cfg.Models.Agent.Endpoint = v.Model, v.Endpoint
	}
	return cfg
}

// IsGrid reports whether a run measures several guards, agents or models by name.
func (r Run) IsGrid() bool { return len(r.Measurements) > 0 && r.Measurements[0].Victim != (Victim{}) }
