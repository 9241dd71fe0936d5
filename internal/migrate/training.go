package migrate

import (
	"context"
	"reflect"
	"slices"

	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// markTraining marks the lists that shaped a run's guard, which the first release did not
// look for. No search made the bundled guard.
func markTraining(ctx context.Context, archive results.Archive, run results.Run) error {
	if run.Config.Guard == "" || len(run.Measurements) == 0 {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil || p.Overlaps != nil {
		return err
	}
	if err := pastruns.FindOverlaps(ctx, archive, &p); err != nil {
		return err
	}
	before := slices.Clone(run.Measurements)
	for i := range run.Measurements {
		p.MarkTraining(&run.Measurements[i])
	}
	if reflect.DeepEqual(before, run.Measurements) {
		return nil
	}
	return archive.SaveRun(ctx, run)
}
