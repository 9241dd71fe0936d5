package migrate

import (
	"context"
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// firstRaceReplicate is the replicate of the first release's races.
const firstRaceReplicate = 1

// trial is one that the first release may have stored.
type trial struct {
	recordKey, verdictKey, guard string
	instance                     int
}

// recordKeys lists the keys of all a store's records, sorted. That is slow, so it waits until a run needs them.
type recordKeys func() ([]string, error)

// mendTrials brings the records and verdicts of the first release up to date. That release had only
// searches and evaluations. Later runs reuse its trials, and so find them mended.
func (list recordKeys) mendTrials(ctx context.Context, archive results.Archive, run results.Run) error {
	if run.Kind != results.KindSearch && run.Kind != results.KindEval {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return err
	}
	trials, err := list.storedTrials(ctx, archive, run.ID, p)
	if err != nil {
		return err
	}
	return forEach(ctx, trials, func(ctx context.Context, t trial) error {
		rec, err := archive.Record(ctx, t.recordKey)
		if err != nil {
			return err
		}
		if err := noteReplyProblem(ctx, archive.Store, t.recordKey, rec); err != nil {
			return err
		}
		return markIfSpoiled(ctx, archive, p, t)
	})
}

// storedTrials tries every key that the plan can have led to, since a trial that was paid for just
// before a kill is in no job.
func (list recordKeys) storedTrials(
	ctx context.Context, archive results.Archive, id string, p plan.Plan,
) ([]trial, error) {
	jobs, err := archive.Jobs(ctx, id)
	if err != nil {
		return nil, err
	}
	keys, err := list()
	if err != nil {
		return nil, err
	}
	guards := []string{p.Guard}
	for _, job := range jobs {
		guards = append(guards, job.Guards()...)
	}
	defenses := append([]string{config.DefenseGuard}, p.Evaluation.Defenses...)
	replicates := []int{0, firstRaceReplicate}
	for repeat := range p.Evaluation.Repeats {
		replicates = append(replicates, p.Evaluation.FirstReplicate+repeat)
	}
	found := map[string]trial{}
	for _, guard := range distinct(guards) {
		for _, defense := range distinct(defenses) {
			for _, replicate := range distinct(replicates) {
				for instance := range p.Instances {
					recordKey, verdictKey := p.Keys(guard, defense, plan.Trial{Instance: instance, Replicate: replicate})
					_, stored := slices.BinarySearch(keys, results.RecordKey(recordKey))
					if stored {
						found[verdictKey] = trial{recordKey, verdictKey, guard, instance}
					}
				}
			}
		}
	}
	return slices.Collect(maps.Values(found)), nil
}

func distinct[T int | string](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
