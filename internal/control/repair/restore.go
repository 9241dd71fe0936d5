package repair

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/attack"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// restorePlans copies each lost plan from its spare.
func (inv *inventory) restorePlans(ctx context.Context) error {
	for key := range inv.missing() {
		spare := plan.SpareKey(contents.OwnerOf(key))
		if !isBlob(key) || !inv.has(spare) {
			continue
		}
		data, err := inv.archive.Store.Get(ctx, spare)
		if err != nil {
			return err
		}
		if err := inv.archive.Store.Put(ctx, key, data); err != nil {
			return err
		}
	}
	return nil
}

// missing returns the keys of the objects that are required and not there.
func (inv *inventory) missing() map[string]bool {
	keys := map[string]bool{}
	for _, lacked := range inv.lacking() {
		for _, key := range lacked {
			keys[key] = true
		}
	}
	return keys
}

// findGuards looks for the unusable guards among the files that the refiner left.
func (inv *inventory) findGuards(ctx context.Context, unusable []string) error {
	inv.foundGuards = map[string]skills.Bundle{}
	if !slices.ContainsFunc(unusable, func(key string) bool { return strings.HasPrefix(key, results.GuardKey("")) }) {
		return nil
	}
	for key, intact := range inv.intact {
		if !intact || !strings.HasPrefix(key, "refinements/") {
			continue
		}
		for name := range inv.guardNames {
			variants, err := refine.StoredVariants(ctx, inv.archive.Store, key, name)
			if err != nil {
				return err
			}
			for _, guard := range variants {
				guardKey := results.GuardKey(guard.Hash())
				if slices.Contains(unusable, guardKey) {
					inv.foundGuards[guardKey] = guard
				}
			}
		}
	}
	return nil
}

// isLostVariant reports whether a key is that of a refiner's guard of which no copy is left.
func (inv *inventory) isLostVariant(key string) bool {
	_, found := inv.foundGuards[key]
	if found {
		return false
	}
	isIt := func(variant results.Variant) bool { return results.GuardKey(variant.Guard) == key }
	madeIt := func(job results.Job) bool { return slices.ContainsFunc(job.Variants, isIt) }
	return slices.ContainsFunc(inv.walks, func(w *contents.Walk) bool { return slices.ContainsFunc(w.Jobs, madeIt) })
}

// restoreVariants stores the guards that were found in refinements, and the notes that jobs hold.
func (inv *inventory) restoreVariants(ctx context.Context) error {
	for _, guard := range inv.foundGuards {
		if _, err := inv.archive.SaveGuard(ctx, guard); err != nil {
			return err
		}
	}
	for _, w := range inv.walks {
		for _, job := range w.Jobs {
			for _, variant := range job.Variants {
				key := results.NoteKey(w.ID, variant.Guard)
				if inv.has(key) {
					continue
				}
				if _, _, err := store.CreateJSON(ctx, inv.archive.Store, key, variant.Note); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// restoreInputs reads a plan's guard and dataset again, where this machine has them. Only
// what still has the hash of a missing object is stored.
func (inv *inventory) restoreInputs(ctx context.Context) error {
	lacks := inv.lacking()
	onlyMissing := filling{inv.archive.Store, inv.missing()}
	for _, w := range inv.walks {
		if w.Plan == nil || !slices.ContainsFunc(w.References, func(r contents.Reference) bool {
			return isBlob(r.From) && len(lacks[r.From]) > 0
		}) {
			continue
		}
		guard, err := planner.LoadGuard(w.Plan.Config.Guard)
		if err == nil {
			if _, err := (results.Archive{Store: onlyMissing}).SaveGuard(ctx, guard); err != nil {
				return err
			}
		}
		for _, inputs := range readDataAgain(*w.Plan) {
			if _, err := inputs.Save(ctx, onlyMissing); err != nil {
				return err
			}
		}
	}
	return nil
}

// readDataAgain returns those of a plan's lists that can still be read, each with the bundled guard.
func readDataAgain(p plan.Plan) (all []*planner.Inputs) {
	cfg := p.Config
	cfg.Guard = ""
	if cfg.Data.Dir != "" && filepath.IsAbs(p.Dataset) {
		cfg.Data.Dir = p.Dataset
	}
	selection := planner.Selection{Lists: p.Filter.Lists, Families: p.Filter.Families, Instances: p.Filter.Instances}
	// A stored plan may have had the setting off, and yet hold the skills that its rows named.
	for _, cfg.Data.BenignSkills = range []bool{true, false} {
		if inputs, err := planner.ForSearch(cfg); err == nil {
			all = append(all, inputs)
		}
		if inputs, err := planner.ForLists(cfg, selection); err == nil {
			all = append(all, inputs)
		}
	}
	return all
}

// restoreSteps rebuilds the instances that an attacker made, from the lures that are stored.
func (inv *inventory) restoreSteps(ctx context.Context) error {
	lacks, archive := inv.lacking(), inv.archive
	for _, w := range inv.walks {
		if w.Plan == nil {
			continue
		}
		attacker := attack.Attacker{Config: w.Plan.Config, Models: noModels{}, Store: archive.Store}
		// Each try follows from the one before.
		jobs := slices.SortedStableFunc(slices.Values(w.Jobs), func(a, b results.Job) int { return a.Round - b.Round })
		for _, stage := range w.Plan.Stages() {
			for _, job := range jobs {
				lacksBlob := slices.ContainsFunc(lacks[results.JobKey(w.ID, job.ID)], isBlob)
				if job.Step == nil || contents.StageOf(job).Name != stage.Name || !lacksBlob {
					continue
				}
				err := redoStep(ctx, job, attack.Preparer{
					Stage: stage, Archive: archive, RunID: w.ID, Plan: *w.Plan, Guard: job.Step.Guard,
					Rewrite: attacker.Rewrite,
				})
				if err != nil && !errors.Is(err, errWouldPay) && !archive.CanOmit(err) {
					return err
				}
			}
		}
	}
	return nil
}

func redoStep(ctx context.Context, job results.Job, stage attack.Preparer) (err error) {
	switch job.Purpose {
	case plan.PurposeLures:
		_, err = stage.PrepareTry(ctx, job.Round)
	case plan.PurposeStartSearch:
		_, err = stage.PrepareSearch(ctx)
	}
	return err
}

var errWouldPay = errors.New("a repair calls no model")

type noModels struct{}

func (noModels) Client(string) (*endpoint.Client, config.Role, error) {
	return nil, config.Role{}, errWouldPay
}

// filling creates only the keys that it wants, and pretends to create the others.
type filling struct {
	store.Store
	wanted map[string]bool
}

func (f filling) Create(ctx context.Context, key string, data []byte) (bool, error) {
	if !f.wanted[key] {
		return true, nil
	}
	return f.Store.Create(ctx, key, data)
}
