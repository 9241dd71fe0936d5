package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"guardsmith/internal/plan"
	"guardsmith/internal/roster"
)

// The pools of workers. Each is a task queue; see Queue.
const (
	PoolControl = "control"
	PoolTrial   = "trial"
	PoolJudge   = "judge"
	PoolRefine  = "refine"
)

// TrialPool is the pool that runs one agent's trials.
func TrialPool(agent string) string { return PoolTrial + "-" + agent }

// Queue returns a pool's task queue, given the control pool's.
func Queue(control, pool string) string {
	if pool == PoolControl {
		return control
	}
	return control + "-" + pool
}

// PoolsOf lists the pools, beside control, that a plan needs.
func PoolsOf(p plan.Plan) []string {
	if len(p.Imported) > 0 {
		return nil
	}
	pools := []string{TrialPool(p.Config.Agent.Name), PoolJudge}
	if p.Refines() {
		pools = append(pools, PoolRefine)
	}
	return pools
}

// WatchInput names task queues, and those of them last known to have no worker.
type WatchInput struct {
	Queues   []string `json:"queues"`
	Unserved []string `json:"unserved,omitempty"`
}

// WatchPools returns the queues without a worker, as soon as they differ from the
// known ones. It waits in an activity because timers would fill a history in days.
func (a *Activities) WatchPools(ctx context.Context, in WatchInput) ([]string, error) {
	const lookEvery = 3 * time.Second
	for {
		// An outage of the store is reported by the work that needs it.
		if unserved, err := roster.Unserved(ctx, a.Store, in.Queues); err == nil && !slices.Equal(unserved, in.Unserved) {
			return unserved, nil
		}
		activity.RecordHeartbeat(ctx)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-activity.GetWorkerStopChannel(ctx):
			return nil, temporal.NewApplicationErrorWithOptions(errHandedBack.Error(), FailurePassing,
				temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
		case <-time.After(lookEvery):
		}
	}
}
