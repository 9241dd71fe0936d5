package plan

import (
	"cmp"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// extendedFormat is the format of a plan with a grid, a race model or an attacker. A worker that
// does not know those fields refuses it, where it would otherwise run the wrong trials.
const extendedFormat = 2

// maxCells keeps an evaluation's status within what one payload holds.
const maxCells = 600

// SeedName stands for the bundled guard among a grid's guards.
const SeedName = "seed"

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
func (g GridSelection) victims(cfg config.Config) (first config.Config, victims []results.Victim, err error) {
	orConfigured := func(names []string) []string {
		if len(names) == 0 {
			return []string{""}
		}
		return names
	}
	for _, agent := range orConfigured(g.Agents) {
		for _, model := range orConfigured(g.Models) {
			own, victim, err := victimOf(cfg, agent, model)
			if err != nil {
				return first, nil, err
			}
			if slices.Contains(victims, victim) {
				return first, nil, fault.Inputf("the grid has %s on %q twice", victim.Agent, victim.Model).
					WithFix("name each agent and each model once; --repeats measures a cell several times")
			}
			victims = append(victims, victim)
			if len(victims) == 1 {
				first = own
			}
		}
	}
	return first, victims, nil
}

func victimOf(cfg config.Config, agent, model string) (config.Config, results.Victim, error) {
	var overrides []config.Override
	if agent != "" {
		overrides = append(overrides, config.Override{Key: "agent.name", Value: agent, Origin: "--agents"})
	}
	if name, endpoint := results.SplitModel(model); name != model {
		if _, known := cfg.Endpoints[endpoint]; !known || name == "" {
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
		if i := slices.IndexFunc(in.Grid.Guards, func(g GridGuard) bool { return g.Hash == hash }); i >= 0 {
			in.Notes = append(
				in.Notes,
				fmt.Sprintf("the guard %s is the same as %s, and is measured once", name, in.Grid.Guards[i].Name),
			)
			continue
		}
		_, isDefense := defense.Lookup(name)
		if isDefense ||
			slices.ContainsFunc(guards, func(g NamedGuard) bool { return g.Name == name && g.Bundle.Hash() != hash }) {
			name = fmt.Sprintf("%s-%.6s", name, hash)
		}
		in.Grid.Guards, in.gridGuards = append(in.Grid.Guards, GridGuard{name, hash}), append(in.gridGuards, guard.Bundle)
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
	if cells := len(in.Cells()); cells > maxCells {
		return fault.Inputf("this grid has %d measurements, and one evaluation takes up to %d", cells, maxCells).
			WithFix("split it into several, and set them side by side with --format csv")
	}
	for _, victim := range in.Grid.Victims {
		for _, name := range in.Evaluation.Defenses {
			if defense.Check(victim.Agent, name) != nil {
				in.addNote("%s cannot provide the defence %s, so those cells are left out", victim.Agent, name)
			}
		}
	}
	return nil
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
	if p.hasRaceModel() {
		return []config.Config{p.target.ApplyTo(p.Config), p.raceConfig()}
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

// Prices returns the price of each role's model. The agent's is that of the first
// victim, and is unknown unless every victim's is known.
func (p Plan) Prices() usage.Prices {
	prices := usage.PricesOf(p.Configs()[0])
	if slices.ContainsFunc(
		p.Configs(),
		func(cfg config.Config) bool { return usage.PricesOf(cfg)[config.RoleAgent] == nil },
	) {
		delete(prices, config.RoleAgent)
	}
	return prices
}

// Priced returns the ledger with each job priced at its own model's price, if the run has several.
func (p Plan) Priced(ledger spend.Ledger) spend.Ledger {
	if !p.isPricedByJob() {
		return ledger
	}
	prices := map[string]usage.Prices{}
	if p.hasRaceModel() {
		target, race := usage.PricesOf(p.Configs()[0]), usage.PricesOf(p.raceConfig())
		for job := range ledger.ByJob() {
			prices[job] = target
			if results.IsRace(job) {
				prices[job] = race
			}
		}
	}
	for _, cell := range p.gridCells() {
		prices[cell.Work("", "").ID] = usage.PricesOf(cell.Victim.ApplyTo(p.Config))
	}
	return ledger.Priced(prices)
}

func (p Plan) guardHashes() []string {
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

// gridKeys hashes, for each cell, what shapes its trials and their verdicts.
func (p Plan) gridKeys() (keys []string) {
	for _, cell := range p.gridCells() {
		cfg := cell.Victim.ApplyTo(p.Config)
		keys = append(keys, record.VerdictKey(cfg, record.TrialKey(cfg, cell.Guard, cell.Defense, "", 0), ""))
	}
	return keys
}

// Measurement describes some work that measures one of the plan's lists.
func (p Plan) Measurement(work Work) results.Measurement {
	list := p.Lists[work.List]
	m := results.Measurement{
		Job: work.ID, Node: work.Node, Guard: cmp.Or(work.Guard, p.Guard), Defense: work.Defense, Victim: work.Victim, List: list.Name, Training: list.Training,
	}
	if i := slices.IndexFunc(p.Grid.Guards, func(g GridGuard) bool { return g.Hash == work.Guard }); i >= 0 &&
		defense.UsesGuard(work.Defense) {
		m.GuardName = p.Grid.Guards[i].Name
	}
	p.MarkTraining(&m)
	return m
}

// ModelPrices returns the prices of the models, in a grid or with a race model, and otherwise nil.
func (p Plan) ModelPrices() map[string]config.Price {
	if !p.isPricedByJob() {
		return nil
	}
	return p.Config.Prices
}
