// Package pastruns says what the store's runs mean for a plan: whether it continues one, which
// attacks they found hard, and which of its instances trained its guard.
package pastruns

import (
	"context"
	"errors"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// Resume checks that the id is new or belongs to these inputs, and returns it. "" means the default id.
func Resume(ctx context.Context, archive results.Archive, in *planner.Inputs, id string) (string, error) {
	if id == "" {
		id = in.DefaultID()
		if err := checkUpgrade(ctx, archive, &in.Plan, id); err != nil {
			return "", err
		}
	}
	if _, err := Claim(ctx, archive, &in.Plan, id); err != nil {
		return "", err
	}
	instances, guards := in.Unsaved()
	return id, findOverlaps(ctx, archive, &in.Plan, instances, guards)
}

// Claim returns what the store holds under a run's id, which is nothing for a new run. It
// refuses an id that belongs to other inputs, and raises limits that would shorten the run.
func Claim(ctx context.Context, archive results.Archive, p *plan.Plan, id string) (results.Run, error) {
	run, err := archive.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return results.Run{}, nil
	}
	if err != nil {
		return results.Run{}, err
	}
	resumed, identity := *p, run.Identity
	// If the stored plan is missing or damaged, compare with the run's recorded identity.
	// Saving this plan restores it.
	stored, err := plan.Load(ctx, archive.Store, run.Plan)
	if run.Plan != "" && !archive.CanOmit(err) {
		if err != nil {
			return results.Run{}, err
		}
		// The identity is worked out afresh, since a later release may hash more into it.
		identity = stored.Identity()
		if p.Kind.ComparesDefenses() {
			resumed.Overlaps = stored.Overlaps
			resumed.Renewal = stored.Renewal
		}
		// A default must not make a finished search pay for more held-out trials.
		_, isDefault := p.Config.Derived["search.held_out_repeats"]
		if isDefault {
			resumed.Config.Search.HeldOutRepeats = stored.Config.Search.HeldOutRepeats
		}
	}
	if resumed.Identity() != identity {
		if change := versionChange(resumed, stored); change != "" {
			return results.Run{}, refuseUpgrade(id, change)
		}
		return results.Run{}, fault.Inputf("the id %q belongs to a run with another guard, dataset, model or settings", id).
			WithFix("choose another id, as shared trials are not paid for again; "+
				"or continue that run as it is with `guardsmith resume %s`", id)
	}
	*p = keepingProgress(resumed, run)
	return run, nil
}
