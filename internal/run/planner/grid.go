package planner

import (
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// SeedName stands for the bundled guard among a grid's guards.
const SeedName = "seed"

// GridSelection names the guards, agents and models of a grid. An empty field is taken from the config.
type GridSelection struct {
	Guards []NamedGuard
	Agents []string
	// Models are written MODEL, or MODEL@ENDPOINT.
	Models []string
}

// NamedGuard is a guard that has been read.
type NamedGuard struct {
	Name   string
	Bundle skills.Bundle
}

// Chosen reports whether any guard, agent or model was named.
func (g GridSelection) Chosen() bool { return len(g.Guards)+len(g.Agents)+len(g.Models) > 0 }

// victims returns each agent on each model, and the config of the first. That config's
// judge and simulated user, which default to its model, serve every cell.
func (r Reader) victims(g GridSelection, cfg config.Config) (first config.Config, victims []results.Victim, err error) {
	var all []config.Config
	orConfigured := func(names []string) []string {
		if len(names) == 0 {
			return []string{""}
		}
		return names
	}
	for _, agent := range orConfigured(g.Agents) {
		for _, model := range orConfigured(g.Models) {
			own, victim, err := r.victimOf(cfg, agent, model)
			if err != nil {
				return first, nil, err
			}
			if slices.Contains(victims, victim) {
				return first, nil, fault.Inputf("the grid has %s on %q twice", victim.Agent, victim.Model).
					WithFix("name each agent and each model once; --repeats measures a cell several times")
			}
			victims, all = append(victims, victim), append(all, own)
		}
	}
	first = all[0]
	first.OwnAgents, err = ownAgentsOf(all)
	return first, victims, err
}

func (r Reader) victimOf(cfg config.Config, agent, model string) (config.Config, results.Victim, error) {
	var overrides []config.Override
	if agent != "" {
		overrides = append(overrides, config.Override{Key: "agent.name", Value: agent, Origin: "--agents"})
	}
	name, endpoint := results.SplitModel(model)
	if name != model {
		_, known := cfg.Endpoints[endpoint]
		if !known || name == "" {
			return cfg, results.Victim{}, fault.Inputf("--models: %q is not a model at one of the config's endpoints", model).
				WithFix("write MODEL@NAME with a name under endpoints; a model with an @ of its own is written MODEL@default")
		}
		overrides = append(overrides, config.Override{Key: "models.agent.endpoint", Value: endpoint, Origin: "--models"})
		model = name
	}
	if model != "" {
		overrides = append(overrides, config.Override{Key: "models.agent.model", Value: model, Origin: "--models"})
	}
	own, err := cfg.Apply(overrides...)
	if err == nil {
		own, err = r.withVersions(own)
	}
	victim := results.VictimOf(own)
	if cfg.Offline && model != "" {
		victim.Model = results.OfflineName(model)
	}
	return own, victim, err
}

// addGuards adds each distinct guard to the grid, and adds part of its hash to a name that is ambiguous.
func (in *Inputs) addGuards(guards []NamedGuard) {
	for _, guard := range guards {
		name, hash := guard.Name, guard.Bundle.Hash()
		i := slices.IndexFunc(in.Grid.Guards, func(g plan.GridGuard) bool { return g.Hash == hash })
		if i >= 0 {
			in.AddNote("the guard %s is the same as %s, and is measured once", name, in.Grid.Guards[i].Name)
			continue
		}
		_, isDefense := defense.Lookup(name)
		if isDefense ||
			slices.ContainsFunc(guards, func(g NamedGuard) bool { return g.Name == name && g.Bundle.Hash() != hash }) {
			name = fmt.Sprintf("%s-%.6s", name, hash)
		}
		in.Grid.Guards = append(in.Grid.Guards, plan.GridGuard{Name: name, Hash: hash})
		in.gridGuards = append(in.gridGuards, guard.Bundle)
	}
}

// NamedGuards returns each guard of a grid, or else the one guard under the name that the config gives.
func (in *Inputs) NamedGuards() []NamedGuard {
	if len(in.gridGuards) == 0 {
		return []NamedGuard{{in.Config.Guard, in.guard}}
	}
	var guards []NamedGuard
	for i, bundle := range in.gridGuards {
		guards = append(guards, NamedGuard{in.Grid.Guards[i].Name, bundle})
	}
	return guards
}

// checkGrid refuses a grid that is too large, and notes the defences that an agent does not support.
func (in *Inputs) checkGrid() error {
	cells := len(in.Cells())
	if cells > plan.MaxCells {
		return fault.Inputf("this grid has %d measurements, and one evaluation takes up to %d", cells, plan.MaxCells).
			WithFix("split it into several, and set them side by side with --format csv")
	}
	for _, victim := range in.Grid.Victims {
		for _, name := range in.Evaluation.Defenses {
			if defense.Check(victim.Agent, name) != nil {
				in.AddNote("%s cannot provide the defence %s, so those cells are left out", victim.Agent, name)
			}
		}
	}
	return nil
}
