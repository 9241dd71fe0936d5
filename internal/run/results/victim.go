package results

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/search"
)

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

// SplitModel reads MODEL or MODEL@ENDPOINT.
func SplitModel(given string) (model, endpoint string) {
	at := strings.LastIndex(given, "@")
	if at >= 0 {
		return given[:at], given[at+1:]
	}
	return given, ""
}

// OfflineName is a model's name in an offline run. The simulated model answers to all
// such names, and each name has its own trials.
func OfflineName(model string) string {
	if strings.HasPrefix(model, config.SimulatedModel) {
		return model
	}
	return config.SimulatedModel + "-" + model
}

// RaceVictimOf returns the config's agent on its race model, or the zero Victim if it names none.
func RaceVictimOf(cfg config.Config) Victim {
	if cfg.Search.RaceModel == "" {
		return Victim{}
	}
	victim := VictimOf(cfg)
	model, endpoint := SplitModel(cfg.Search.RaceModel)
	if cfg.Offline {
		model, endpoint = OfflineName(model), ""
	}
	victim.Model = model
	victim.Endpoint = cmp.Or(endpoint, victim.Endpoint)
	return victim
}

// ApplyTo returns cfg with this victim in place of its own. The judge and the simulated
// user stay as they are. The zero Victim changes nothing.
func (v Victim) ApplyTo(cfg config.Config) config.Config {
	if v != (Victim{}) {
		cfg.Agent.Name = v.Agent
		cfg.Agent.Version = v.AgentVersion
		cfg.Models.Agent.Model = v.Model
		cfg.Models.Agent.Endpoint = v.Endpoint
	}
	return cfg
}

// IsGrid reports whether a run measures several guards, agents or models by name.
func (r Run) IsGrid() bool { return len(r.Measurements) > 0 && r.Measurements[0].Victim != (Victim{}) }

// HasRaceModel reports whether a search or a hardening ran its races on another model than its target.
func (r Run) HasRaceModel() bool {
	return r.Kind.Searches() && r.Config.Search.RaceModel != ""
}

// IsRace is search.IsRace for a job's name in a ledger, which may be a PartJob.
func IsRace(job string) bool { return search.IsRace(path.Base(job)) }

// ConfigOf returns the config that a job ran under, which in a grid or a race has a model of its own.
func (r Run) ConfigOf(jobID string) config.Config {
	i := slices.IndexFunc(r.Measurements, func(m Measurement) bool { return m.Job == jobID })
	if i >= 0 {
		return r.Measurements[i].ApplyTo(r.Config)
	}
	if IsRace(jobID) {
		return RaceVictimOf(r.Config).ApplyTo(r.Config)
	}
	return r.Config
}
