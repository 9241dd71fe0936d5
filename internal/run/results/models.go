package results

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/record"
)

// SameModel reports whether a role has the same model, settings and endpoint in two configs.
func SameModel(a, b config.Config, role string) bool {
	modelA, serverA := a.Role(role)
	modelB, serverB := b.Role(role)
	return serverA.Name() == serverB.Name() && record.ModelKey(modelA, serverA) == record.ModelKey(modelB, serverB)
}

// SameAgent reports whether two configs run the same agent on the same model.
func SameAgent(a, b config.Config) bool {
	return a.Agent.Name == b.Agent.Name && SameModel(a, b, config.RoleAgent)
}

// RanOn reports whether any of the run's trials are of cfg's agent on its model.
func (r Run) RanOn(cfg config.Config) bool {
	if r.IsGrid() {
		return slices.ContainsFunc(r.Measurements, func(m Measurement) bool { return SameAgent(m.ApplyTo(r.Config), cfg) })
	}
	return SameAgent(r.Config, cfg) || r.HasRaceModel() && SameAgent(RaceVictimOf(r.Config).ApplyTo(r.Config), cfg)
}

// JobRanOn is RanOn for one of the run's jobs.
func (r Run) JobRanOn(jobID string, cfg config.Config) bool {
	return SameAgent(r.ConfigOf(jobID), cfg)
}
