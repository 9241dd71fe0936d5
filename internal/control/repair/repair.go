package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// damagedFolder keeps the bytes of each damaged object. Nothing reads it.
const damagedFolder = "damaged/"

// repair can be interrupted at any point, and a later one finishes its work.
func (inv *inventory) repair(ctx context.Context, damaged []Damage) error {
	for i, damage := range damaged {
		// A trial that is run again needs a new verdict. Until then, the old one serves as a draft.
		for _, verdict := range inv.verdictsOf[damage.Key] {
			if err := inv.move(ctx, verdict, results.DraftKey(contents.OwnerOf(verdict))); err != nil {
				return err
			}
		}
		if damage.Missing {
			continue
		}
		var err error
		damaged[i].MovedTo, err = inv.setAside(ctx, damage.Key)
		if err != nil {
			return err
		}
	}
	// Each of these can uncover what a later one has to restore.
	for _, restore := range []func(context.Context) error{
		inv.restorePlans, inv.restoreVariants, inv.restoreInputs, inv.restoreSteps, inv.reopenJobs,
	} {
		if err := restore(ctx); err != nil {
			return err
		}
		if err := inv.walk(ctx); err != nil {
			return err
		}
	}
	for i, damage := range damaged {
		damaged[i].Restored = inv.has(damage.Key)
	}
	return nil
}

func (inv *inventory) setAside(ctx context.Context, key string) (movedTo string, err error) {
	movedTo = damagedFolder + key + "." + time.Now().UTC().Format("20060102T150405Z")
	return movedTo, inv.move(ctx, key, movedTo)
}

func (inv *inventory) move(ctx context.Context, from, to string) error {
	s := inv.archive.Store
	data, err := s.Get(ctx, from)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.Put(ctx, to, data); err != nil {
		return err
	}
	delete(inv.intact, from)
	inv.intact[to] = true
	return s.Delete(ctx, from)
}

// lacking returns, by the key of each object, the missing objects that it requires.
func (inv *inventory) lacking() map[string][]string {
	lacks := map[string][]string{}
	for _, reference := range inv.references() {
		if reference.Required && !reference.IsMet(inv.has) {
			lacks[reference.From] = append(lacks[reference.From], reference.Key)
		}
	}
	return lacks
}

// reopenJobs makes the next start of each run do again the jobs that have lost a result for good.
func (inv *inventory) reopenJobs(ctx context.Context) error {
	lacks := inv.lacking()
	for _, w := range inv.walks {
		for _, job := range w.Jobs {
			key := results.JobKey(w.ID, job.ID)
			var err error
			switch {
			case job.Step != nil && mustRedoStep(w, job, lacks):
				_, err = inv.setAside(ctx, key)
			case job.Settled && job.Purpose != plan.PurposeMeasure && slices.ContainsFunc(lacks[key], isResult):
				job.Settled = false
				err = inv.archive.SaveJob(ctx, w.ID, job)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// isResult reports whether a key is that of a verdict or of a guard.
func isResult(key string) bool {
	name := contents.OwnerOf(key)
	return key == results.VerdictKey(name) || key == results.GuardKey(name)
}

// mustRedoStep reports whether a step has lost what it made. The lures of a try follow from
// those before, and the end of a search stores that search as a run.
func mustRedoStep(w *contents.Walk, step results.Job, lacks map[string][]string) bool {
	stage := contents.StageOf(step)
	if step.Purpose == plan.PurposeEndSearch {
		part := results.RunKey(results.PartID(w.ID, stage.Name))
		return len(lacks[results.JobKey(w.ID, step.ID)]) > 0 || len(lacks[part]) > 0
	}
	return slices.ContainsFunc(w.Jobs, func(job results.Job) bool {
		isSameOrEarlier := job.Purpose == step.Purpose && contents.StageOf(job) == stage && job.Round <= step.Round
		return isSameOrEarlier && slices.ContainsFunc(lacks[results.JobKey(w.ID, job.ID)], isBlob)
	})
}

func isBlob(key string) bool { return key == store.BlobKey(contents.OwnerOf(key)) }
