package planner

import (
	"maps"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

func (r Reader) withVersions(cfg config.Config) (config.Config, error) {
	if r.InstalledVersion == nil {
		return cfg, nil
	}
	return cfg.WithInstalledVersions(r.InstalledVersion)
}

// ownAgentsOf joins the own agents of a grid's configs. Results and pools know an agent by its name alone.
func ownAgentsOf(configs []config.Config) (joined map[string]config.OwnAgent, err error) {
	byName := map[string]config.OwnAgent{}
	for _, cfg := range configs {
		name := cfg.Agent.Name
		earlier, seen := byName[name]
		if seen && earlier != cfg.OwnAgents[name] {
			return nil, fault.Inputf("two of the grid's agents have the name %s", name).
				WithFix("give each file a name of its own")
		}
		byName[name] = cfg.OwnAgents[name]
	}
	maps.DeleteFunc(byName, func(_ string, own config.OwnAgent) bool { return own == config.OwnAgent{} })
	if len(byName) == 0 {
		return nil, nil
	}
	return byName, nil
}
