package plan

import (
	"cmp"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/results"
)

// Grid makes an evaluation measure each of its guards on each of its victims. The
// plan's config gives the judge and the simulated user of them all.
type Grid struct {
	Guards  []GridGuard      `json:"guards"`
	Victims []results.Victim `json:"victims"`
}

// GridGuard is a guard with the name that results give it.
type GridGuard struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// IsGrid reports whether the plan has a grid.
func (p Plan) IsGrid() bool { return len(p.Grid.Victims) > 0 }

// WithVictim returns the plan with the victim's agent and model in its config. The zero Victim changes nothing.
func (p Plan) WithVictim(victim results.Victim) Plan {
	if victim != (results.Victim{}) {
		p.target = cmp.Or(p.target, results.VictimOf(p.Config))
	}
	p.Config = victim.ApplyTo(p.Config)
	return p
}

// Configs returns the config of each victim. A search's target comes before its race model.
func (p Plan) Configs() []config.Config {
	if p.HasRaceModel() {
		return []config.Config{p.target.ApplyTo(p.Config), p.RaceConfig()}
	}
	if !p.IsGrid() {
		return []config.Config{p.Config}
	}
	var configs []config.Config
	for _, victim := range p.Grid.Victims {
		configs = append(configs, victim.ApplyTo(p.Config))
	}
	return configs
}

// Agents names the agents whose trials the plan needs.
func (p Plan) Agents() []string {
	var agents []string
	for _, cfg := range p.Configs() {
		agents = append(agents, cfg.Agent.Name)
	}
	return slices.Compact(agents)
}

// GuardHashes names the guards that the run measures, or the seed of its search.
func (p Plan) GuardHashes() []string {
	if !p.IsGrid() {
		return []string{p.Guard}
	}
	var hashes []string
	for _, guard := range p.Grid.Guards {
		hashes = append(hashes, guard.Hash)
	}
	return hashes
}

// gridCells lists each victim under each defence that it can provide, with each guard
// if the defence uses one.
func (p Plan) gridCells() []Cell {
	var cells []Cell
	for v, victim := range p.Grid.Victims {
		for _, name := range p.Evaluation.Defenses {
			if defense.Check(victim.Agent, name) != nil {
				continue
			}
			cell := Cell{
				Defense: name,
				Victim:  victim,
				Guard:   p.Guard,
				Subject: fmt.Sprintf("%s-victim%d-%s", victim.Agent, v+1, name),
			}
			if !defense.UsesGuard(name) {
				cells = append(cells, p.onEachList(cell)...)
				continue
			}
			for g, guard := range p.Grid.Guards {
				guarded := cell
				guarded.Guard, guarded.Subject = guard.Hash, fmt.Sprint(cell.Subject, g+1)
				cells = append(cells, p.onEachList(guarded)...)
			}
		}
	}
	return cells
}
