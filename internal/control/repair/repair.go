package repair

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/refine"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// damagedFolder keeps the bytes of each damaged object. Nothing reads it.
const damagedFolder = "damaged/"

// repair can be interrupted at any point, and a later one finishes its work.
func (inv *inventory) repair(ctx context.Context, damaged []Damage) error {
	s, stamp := inv.archive.Store, time.Now().UTC().Format("20060102T150405Z")
	for i, damage := range damaged {
		// A trial that is run again needs a new verdict. Until then, the old one serves as a draft.
		for _, verdict := range inv.verdictsOf[damage.Key] {
			if err := move(ctx, s, results.VerdictKey(verdict), results.DraftKey(verdict)); err != nil {
				return err
			}
		}
		if damage.Missing {
			continue
		}
		damaged[i].MovedTo = damagedFolder + damage.Key + "." + stamp
		if err := move(ctx, s, damage.Key, damaged[i].MovedTo); err != nil {
			return err
		}
	}
	for _, guard := range inv.foundGuards {
		if _, err := inv.archive.SaveGuard(ctx, guard); err != nil {
			return err
		}
	}
	return inv.restoreJobs(ctx)
}

func move(ctx context.Context, s store.Store, from, to string) error {
	data, err := s.Get(ctx, from)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err == nil {
		err = s.Put(ctx, to, data)
	}
	if err == nil {
		err = s.Delete(ctx, from)
	}
	return err
}

// restoreJobs writes the lost notes of refinements again. A job that has lost a verdict or
// a variant is marked as not settled, so that the next start of its search fills the gap.
func (inv *inventory) restoreJobs(ctx context.Context) error {
	for key, job := range inv.jobs {
		lostNote := slices.ContainsFunc(job.Variants, func(v results.Variant) bool { return !inv.intact[results.NoteKey(runOf(key), v.Guard)] })
		incomplete := len(inv.lostVerdicts(job)) > 0 ||
			slices.ContainsFunc(job.Variants, func(v results.Variant) bool { return inv.isLostVariant(results.GuardKey(v.Guard)) })
		if !lostNote && !incomplete {
			continue
		}
		job.Settled = job.Settled && !incomplete
		if err := inv.archive.SaveJob(ctx, runOf(key), job); err != nil {
			return err
		}
	}
	return nil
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
				if guardKey := results.GuardKey(guard.Hash()); slices.Contains(unusable, guardKey) {
					inv.foundGuards[guardKey] = guard
				}
			}
		}
	}
	return nil
}

// isLostVariant reports whether a key is that of a refiner's guard of which no copy is left.
func (inv *inventory) isLostVariant(key string) bool {
	if _, found := inv.foundGuards[key]; found || inv.intact[key] {
		return false
	}
	for _, job := range inv.jobs {
		if slices.ContainsFunc(job.Variants, func(v results.Variant) bool { return results.GuardKey(v.Guard) == key }) {
			return true
		}
	}
	return false
}
