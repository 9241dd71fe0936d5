package record

import "guardsmith/internal/catalog"

// Traits returns the description of the record's agent. An unknown agent has no folder, tool or feature.
func (r Record) Traits() catalog.Agent {
	traits, _ := catalog.Of(r.Agent, r.AgentDescription)
	return traits
}
