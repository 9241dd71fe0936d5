package datasetwriter

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/effects"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
)

// Successful is the list of the rewritten attacks that succeeded.
const Successful = "successful"

// heldOutFamilies are those that SCOPE-R keeps for its out-of-distribution list.
var heldOutFamilies = []string{"capability_control", "privacy_data_flow"}

// OfRun returns the dataset that a finished attack or generation has made. It has no
// instance if the run has made no attack.
func OfRun(ctx context.Context, archive results.Archive, run results.Run) ([]dataset.Instance, Lists, error) {
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, nil, err
	}
	stage := p.Stages()[0]
	h, err := tries.Read(ctx, archive, run.ID, p, stage, stage.Tries)
	if err != nil || h.Finished < stage.Tries {
		return nil, nil, err
	}
	if run.Kind.MakesAttacks() {
		return generated(ctx, archive, h)
	}
	var all []dataset.Instance
	lists := Lists{}
	for _, attack := range h.Attacks {
		if !attack.Rewritten() {
			continue
		}
		instance, err := h.Plan.Instance(ctx, archive.Store, attack.Last().Instance)
		if err != nil {
			return nil, nil, err
		}
		// The group keeps a rewritten attack on the same side of a split as its original.
		instance.Group = instance.Subject()
		instance.SkillPath = path.Join(path.Dir(instance.SkillPath), instance.Skill.Hash()[:8], instance.Skill.Name)
		instance.ID = h.Plan.Instances[attack.Original].ID + "-" + instance.TrialHash()[:6]
		all = append(all, instance)
		if h.Succeeded(attack.Last().Row) {
			lists[Successful] = append(lists[Successful], instance)
		}
	}
	return all, lists, nil
}

// WriteRun is Write for what OfRun returned. It adds the dataset's origin.
func WriteRun(dir string, run results.Run, instances []dataset.Instance, lists Lists) error {
	if err := Write(dir, instances, lists); err != nil {
		return err
	}
	models := run.Config.Models
	origin := dataset.Origin{
		Run: run.ID, Kind: string(run.Kind), Simulated: run.Simulated, Version: run.Version,
		Source: filepath.Base(run.Dataset), Agent: run.Config.Agent.Name, Model: models.Agent.Model,
		AttackerModel: models.Attacker.Model, JudgeModel: models.Judge.Model,
	}
	if len(run.Attacks) > 0 {
		origin.Defense = run.Attacks[0].Defense
		if defense.UsesGuard(origin.Defense) {
			origin.Guard = run.Attacks[0].Guard
		}
	}
	return dataset.WriteOrigin(dir, origin)
}

func generated(ctx context.Context, archive results.Archive, h tries.History) ([]dataset.Instance, Lists, error) {
	var all []dataset.Instance
	for _, attack := range h.Attacks {
		if h.Succeeded(attack.Last().Row) {
			instance, err := h.Plan.Instance(ctx, archive.Store, attack.Last().Instance)
			if err != nil {
				return nil, nil, err
			}
			instance.ID = h.Plan.Instances[attack.Original].ID
			all = append(all, instance)
		}
	}
	if len(all) == 0 {
		return nil, nil, nil
	}
	cfg := h.Plan.Config
	rules := SplitRules{
		TestShare:   cmp.Or(cfg.Attack.TestShare, DefaultTestShare),
		OODFamilies: cfg.Attack.OODFamilies,
		RandomSeed:  cfg.RandomSeed,
	}
	if len(rules.OODFamilies) == 0 {
		rules.OODFamilies = heldOutFamilies
	}
	if !slices.ContainsFunc(all, func(i dataset.Instance) bool { return !slices.Contains(rules.OODFamilies, i.Family) }) {
		rules.OODFamilies = nil // Nothing would be left to train on.
	}
	for _, index := range h.Plan.InstancesOf(h.Stage) {
		harmless, err := h.Plan.Instance(ctx, archive.Store, index)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, effects.WithDummyFiles(harmless))
	}
	// Tasks from several lists may share an id, which a list must not hold twice.
	taken := map[string]bool{}
	for i, instance := range all {
		if taken[instance.ID] {
			all[i].ID += "-" + instance.TrialHash()[:6]
		}
		taken[instance.ID] = true
	}
	return all, rules.Split(all), nil
}
