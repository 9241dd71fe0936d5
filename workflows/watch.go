package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
)

// watch keeps Unserved current, and gives up on lost children, for as long as this
// run of the workflow lasts.
func (s *supervisor) watch(ctx workflow.Context) {
	var queues []string
	for _, pool := range s.Brief.Pools {
		queues = append(queues, queueOf(ctx, pool))
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var seen activities.Sighting
			in := activities.WatchInput{Queues: queues, Unserved: s.Unserved}
			if workflow.ExecuteActivity(bookkeeping(ctx, s.Brief.Simulated, "Watch for missing workers"), steps.WatchPools, in).Get(ctx, &seen) != nil {
				return
			}
			for _, t := range s.tasks {
				if slices.Contains(seen.Lost, s.childID(t)) {
					t.lost, s.childLost = true, true
				}
			}
			s.Unserved, s.changed = seen.Unserved, true
		}
	})
}
