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
)

// damagedFolder keeps the bytes of each damaged object. Nothing reads it.
const damagedFolder = "damaged/"

// repair can be interrupted at any point, and a later one finishes its work.
func (inv *inventory) repair(ctx context.Context, damaged []Damage) error {
	s, stamp := inv.archive.Store, time.Now().UTC().Format("20060102T150405Z")
	var lostGuards []string
	for i, damage := range damaged {
		if strings.HasPrefix(damage.Key, results.GuardKey("")) {
			lostGuards = append(lostGuards, damage.Key)
		}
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
	return errors.Join(inv.restoreJobs(ctx), inv.restoreGuards(ctx, lostGuards))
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

// restoreJobs writes the lost notes of refinements again. An evaluation that has lost a
// verdict is marked as not settled, so that the next start of its search fills the gap.
func (inv *inventory) restoreJobs(ctx context.Context) error {
	for key, job := range inv.jobs {
		lostNote := slices.ContainsFunc(job.Variants, func(v results.Variant) bool { return !inv.intact[results.NoteKey(runOf(key), v.Guard)] })
		lostVerdict := len(inv.lostVerdicts(job)) > 0
		if !lostNote && !lostVerdict {
			continue
		}
		job.Settled = job.Settled && !lostVerdict
		if err := inv.archive.SaveJob(ctx, runOf(key), job); err != nil {
			return err
		}
	}
	return nil
}

// restoreGuards looks for lost variants among the files that the refiner left.
func (inv *inventory) restoreGuards(ctx context.Context, lost []string) error {
	for key, intact := range inv.intact {
		if len(lost) == 0 || !intact || !strings.HasPrefix(key, "refinements/") {
			continue
		}
		for name := range inv.guardNames {
			variants, err := refine.StoredVariants(ctx, inv.archive.Store, key, name)
			for _, guard := range variants {
				if err == nil && slices.Contains(lost, results.GuardKey(guard.Hash())) {
					_, err = inv.archive.SaveGuard(ctx, guard)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
