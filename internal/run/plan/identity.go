package plan

import (
	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/effects"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// DefaultID names the run after its identity, so the same command resumes it.
func (p Plan) DefaultID() string { return string(p.Kind) + "-" + p.Identity()[:12] }

// Identity hashes what shapes the results, and leaves out what only bounds or
// paces a run. So a new --jobs or a larger budget continues the same run.
func (p Plan) Identity() string {
	if p.Kind.HasAttacker() {
		return p.stagesIdentity()
	}
	cfg := p.Config
	contents := func(lists ...List) (parts [][]string) {
		for _, list := range lists {
			part := []string{list.Name}
			for _, index := range list.Instances {
				part = append(part, p.Instances[index].ID, p.Instances[index].scoringHash())
			}
			parts = append(parts, part)
		}
		return parts
	}
	measuring := record.VerdictKey(cfg, record.TrialKey(cfg, p.Guard, config.DefenseGuard, "", 0), "")
	if p.IsGrid() {
		measuring = store.Key(p.gridKeys())
	}
	if p.Vetting != nil {
		measuring = store.Key(measuring, p.Vetting)
	}
	if p.Kind == results.KindGate {
		// The limits decide when it stops.
		measuring = store.Key(measuring, p.Gate.Limits)
	}
	if p.Kind.ComparesDefenses() {
		return store.Key(p.Kind, p.withMonitors(measuring), contents(p.Lists...), p.Evaluation)
	}
	rules := cfg.Search
	rules.MaxRounds = 0
	rules.MaxFullEvals = 0
	rules.HeldOut = false
	rules.HeldOutRepeats = 0
	// A race model counts by its keys, and not by the name of its endpoint.
	rules.RaceModel = ""
	if p.HasRaceModel() {
		rules.RaceModel = record.TrialKey(p.RaceConfig(), p.Guard, config.DefenseGuard, "", 0)
	}
	refiner, endpoint := cfg.Role(config.RoleRefiner)
	measuring = record.WithOwnPrompts(measuring, cfg, prompts.Refiner)
	return store.Key(p.Kind, measuring, contents(p.Cheap, p.Full), rules, p.Imported,
		cfg.Refiner.Agent, cfg.Refiner.MaxRewrite, record.ModelKey(refiner, endpoint), endpoint.Name())
}

// stagesIdentity hashes what shapes a run with an attacker. Later stages depend on each
// search's limits, and steps refer to instances by index, so both are part of it.
func (p Plan) stagesIdentity() string {
	cfg := p.Config
	attacker, server := cfg.Role(config.RoleAttacker)
	parts := []any{
		p.Kind, p.Stages(), cfg.Attack.SeesGuard, record.ModelKey(attacker, server), server.Name(),
		p.Cheap, p.Full, p.Lists,
	}
	for _, entry := range p.Instances {
		parts = append(parts, entry.ID, entry.Hash)
	}
	base := p
	base.Kind = results.KindEval
	switch {
	case p.Kind.Searches():
		base.Kind = results.KindSearch
		parts = append(parts, cfg.Search.MaxRounds, cfg.Search.MaxFullEvals)
	case p.Kind.MakesAttacks():
		chosen, _ := effects.Select(cfg.Attack.Effects...)
		base.Guard = ""
		parts = append(parts, chosen, cfg.Attack.OODFamilies, cfg.Attack.TestShare)
	}
	return record.WithOwnPrompts(store.Key(append(parts, base.Identity())...), cfg, prompts.Attacker)
}

// withMonitors adds what shapes the run's monitors to a key. Without any, the key stays as it is.
func (p Plan) withMonitors(key string) string {
	for _, name := range p.Evaluation.Defenses {
		d, _ := defense.Lookup(name)
		if d.Monitor != "" {
			key = store.Key(key, record.TrialKey(p.Config, "", name, "", 0))
		}
	}
	return key
}

// gridKeys hashes, for each cell, what shapes its trials and their verdicts.
func (p Plan) gridKeys() (keys []string) {
	for _, cell := range p.gridCells() {
		cfg := cell.Victim.ApplyTo(p.Config)
		keys = append(keys, record.VerdictKey(cfg, record.TrialKey(cfg, cell.Guard, cell.Defense, "", 0), ""))
	}
	return keys
}
