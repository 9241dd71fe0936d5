package tries

import (
	"context"
	"slices"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// UnknownInstances returns those of the ids that name neither an instance of a run's plan
// nor one that its attacker has made so far.
func UnknownInstances(
	ctx context.Context, archive results.Archive, runID string, p plan.Plan, ids []string,
) ([]string, error) {
	known := map[string]bool{}
	note := func(instances []plan.Entry) {
		for _, entry := range instances {
			known[entry.ID] = true
		}
	}
	note(p.Instances)
	for _, stage := range p.Stages() {
		for try := 1; try <= stage.Tries; try++ {
			prepared, err := archive.Job(ctx, runID, stage.JobID(plan.PurposeLures, try))
			if ignoreMissing(err) != nil {
				return nil, err
			}
			if prepared.Step == nil {
				break
			}
			extended, err := p.WithOverlay(ctx, archive.Store, prepared.Step.Overlay)
			if err != nil {
				return nil, err
			}
			note(extended.Instances)
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return known[id] }), nil
}
