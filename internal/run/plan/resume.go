package plan

import (
	"context"
	_ "embed"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// A command that names no guard or no dataset means the bundled one, and that may
// change between releases. A stored run keeps what it began with: its plan, its seed
// and its instances are all in the store, so no old copy ships with the program.

const (
	olderSeedNote   = "this run keeps the bundled guard of the release that began it; a new --id takes today's"
	olderSampleNote = "this run keeps the bundled sample of the release that began it; a new --id takes today's"
)

// DefaultID names the run after its identity, so the same command resumes it.
func (p Plan) DefaultID() string { return string(p.Kind) + "-" + p.Identity()[:12] }

var defaultIDPattern = regexp.MustCompile(`^(search|eval|attack|harden|generate)-[0-9a-f]{12}$`)

// Resume checks that the id is new or belongs to these inputs, and returns it. For "" it
// chooses the id that the same command got before, in this release or an earlier one.
func (in *Inputs) Resume(ctx context.Context, archive results.Archive, id string) (_ string, err error) {
	isDefault := id == ""
	if isDefault {
		if id, err = in.findID(ctx, archive); err != nil {
			return "", err
		}
	}
	run, err := in.Claim(ctx, archive, id)
	if err == nil && run.ID != "" {
		id, err = in.reviewOldSearch(ctx, archive, run, isDefault)
	}
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(in.Instances, func(e Entry) bool { return e.Blob == "" }) {
		in.instances = nil // They are those of a stored plan.
	}
	if in.guard.Hash() != in.Guard {
		if in.guard, err = archive.Guard(ctx, in.Guard); err != nil {
			return "", err
		}
	}
	return id, in.FindOverlaps(ctx, archive)
}

// findID returns the default id. If no run has that id, it looks for a run with these
// inputs under the default id of an earlier release, and takes the most recently updated.
func (p Plan) findID(ctx context.Context, archive results.Archive) (string, error) {
	ids, err := archive.RunIDs(ctx)
	if err != nil {
		return "", err
	}
	found := results.Run{ID: p.DefaultID()}
	if slices.Contains(ids, found.ID) {
		return found.ID, nil
	}
	for _, id := range ids {
		if !defaultIDPattern.MatchString(id) || !strings.HasPrefix(id, string(p.Kind)) {
			continue
		}
		candidate := p
		switch run, err := candidate.Claim(ctx, archive, id); {
		case fault.ClassOf(err) == fault.Input, archive.CanOmit(err): // It has other inputs, or is of a later release.
		case err != nil:
			return "", err
		case !run.Updated.Before(found.Updated):
			found = run
		}
	}
	return found.ID, nil
}

// Claim returns what the store holds under a run's id, which is nothing for a new
// run. It refuses an id that belongs to other inputs. If the run began on an older
// bundled guard or sample, Claim puts that into the plan. It also raises limits that
// would shorten the run.
func (p *Plan) Claim(ctx context.Context, archive results.Archive, id string) (results.Run, error) {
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
	if stored, err := Load(ctx, archive.Store, run.Plan); run.Plan != "" && !archive.CanOmit(err) {
		if err != nil {
			return results.Run{}, err
		}
		// The identity is worked out afresh, since a later release may hash more into it.
		resumed, identity = p.withBundledPartsOf(stored), stored.Identity()
		if p.Kind == results.KindEval {
			resumed.Overlaps = stored.Overlaps
		}
		if resumed, err = resumed.withStraysOf(ctx, archive.Store, stored); err != nil {
			return results.Run{}, err
		}
	}
	if resumed.Identity() != identity {
		return results.Run{}, fault.Inputf("the id %q belongs to a run with another guard, dataset, model or settings", id).
			WithFix("choose another id, as shared trials are not paid for again; or continue that run as it is with `guardsmith resume %s`", id)
	}
	*p = resumed.keepingProgressOf(run)
	return run, nil
}

// withBundledPartsOf returns p with the stored plan's guard and instances, where
// both plans ask for the bundled ones, and with its held-out repeats unless p sets them.
func (p Plan) withBundledPartsOf(stored Plan) Plan {
	// Whether a list has been cut to the limit says nothing of the sample that it came from.
	if p.asksForSameSample(stored) &&
		!reflect.DeepEqual(p.withShortLists().listEntries(), stored.withShortLists().listEntries()) {
		p.Instances, p.Cheap, p.Full, p.Lists, p.Notes = stored.Instances, stored.Cheap, stored.Full, stored.Lists, stored.Notes
		p.addNote(olderSampleNote)
		if p.Kind == results.KindSearch {
			p = p.WithinLimit()
		}
	}
	if p.Config.Guard == "" && stored.Config.Guard == "" && p.Guard != stored.Guard {
		p.Guard = stored.Guard
		p.addNote(olderSeedNote)
	}
	p.Grid = p.Grid.withSeedOf(stored.Grid)
	// A later default must not make a finished search pay for more held-out trials.
	if _, isDefault := p.Config.Derived["search.held_out_repeats"]; isDefault {
		p.Config.Search.HeldOutRepeats = stored.Config.Search.HeldOutRepeats
	}
	return p
}

// withStraysOf returns p with the stored plan's instances, if those differ only in stray
// files, which the first release read as part of a skill.
func (p Plan) withStraysOf(ctx context.Context, s store.Store, stored Plan) (Plan, error) {
	if !slices.EqualFunc(p.Instances, stored.Instances, func(a, b Entry) bool { return a.ID == b.ID }) {
		return p, nil
	}
	entries := slices.Clone(p.Instances)
	for i, entry := range stored.Instances {
		if entry.Hash == entries[i].Hash {
			continue
		}
		instance, err := stored.Instance(ctx, s, i)
		if err != nil {
			return p, err
		}
		if instance.Skill != nil {
			instance.Skill = new(instance.Skill.WithoutStrays())
		}
		instance.GraderModules = skills.Bundle{Files: instance.GraderModules}.WithoutStrays().Files
		if instance.Hash() != entries[i].Hash {
			return p, nil
		}
		entries[i].Hash, entries[i].TrialHash, entries[i].Blob = entry.Hash, entry.TrialHash, entry.Blob
	}
	p.Instances = entries
	return p, nil
}

// listEntries returns the entries of each list, with Blob cleared.
func (p Plan) listEntries() (lists [][]Entry) {
	for _, list := range append([]List{p.Cheap, p.Full}, p.Lists...) {
		var entries []Entry
		for _, index := range list.Instances {
			entry := p.Instances[index]
			entry.Blob = ""
			entries = append(entries, entry)
		}
		lists = append(lists, entries)
	}
	return lists
}

// asksForSameSample reports whether both plans take the same part of the bundled
// sample, and nothing from the user's own files, which may have been edited since.
func (p Plan) asksForSameSample(stored Plan) bool {
	data := p.Config.Data
	lists := append([]string{data.Cheap, data.Full, data.IDTest, data.OODTest, data.BenignTest}, p.Filter.Lists...)
	isFile := func(list string) bool { return strings.ContainsAny(list, "./") }
	switch {
	case p.Dataset != SampleName && len(p.Imported) == 0:
		return false
	case data.Dir != "" || data.Assets != "" || slices.ContainsFunc(lists, isFile):
		return false
	case p.Kind != stored.Kind || data != stored.Config.Data || p.listLimit() != stored.listLimit():
		return false
	case p.Kind == results.KindEval && len(stored.Filter.Lists) == 0:
		return p.selectsAsInFirstRelease(stored)
	default:
		return p.Filter.equal(stored.Filter)
	}
}

//go:embed first-sample-ids.txt
var firstSampleIDs string

// selectsAsInFirstRelease compares with an evaluation of the first release, whose
// plan holds its lists but not its Filter. The sample has kept that release's ids in
// their lists, so the same filter selects the same ones among them.
func (p Plan) selectsAsInFirstRelease(stored Plan) bool {
	known, limit := strings.Fields(firstSampleIDs), p.Config.Data.Limit
	selected := func(plan Plan) (ids []string) {
		for _, list := range plan.Lists {
			// The list has grown since, so a limit now draws different rows. Compare only their number.
			drawn := limit > 0 && (list.Name == "cheap" || list.Name == "full")
			for _, index := range list.Instances {
				switch id := plan.Instances[index].ID; {
				case drawn && len(p.Filter.Families)+len(p.Filter.Instances) == 0 && len(list.Instances) == limit:
					ids = append(ids, list.Name)
				case slices.Contains(known, id):
					ids = append(ids, list.Name+" "+id)
				}
			}
		}
		slices.Sort(ids)
		return ids
	}
	// A filter that names a newer instance cannot be the one that was given then.
	isNew := func(id string) bool { return !slices.Contains(known, strings.TrimSpace(id)) }
	return !slices.ContainsFunc(p.Filter.Instances, isNew) && slices.Equal(selected(p), selected(stored))
}
