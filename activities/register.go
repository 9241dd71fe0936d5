package activities

import (
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"guardsmith/internal/run/activityname"
)

// Register adds one pool's activities to a worker, under the names that workflows call them by.
func Register(registry worker.ActivityRegistry, a *Activities, pool string) {
	add := func(name string, method any) {
		registry.RegisterActivityWithOptions(method, activity.RegisterOptions{Name: name})
	}
	switch pool {
	case PoolControl:
		add(activityname.Prepare, a.Prepare)
		add(activityname.LookUpJob, a.LookUpJob)
		add(activityname.ListMissingTrials, a.ListMissingTrials)
		add(activityname.CollectResults, a.CollectResults)
		add(activityname.RecordSpend, a.RecordSpend)
		add(activityname.Publish, a.Publish)
		add(activityname.UnknownInstances, a.UnknownInstances)
		add(activityname.DrainOrphans, a.DrainOrphans)
		add(activityname.WatchPools, a.WatchPools)
	case PoolJudge:
		add(activityname.Judge, a.Judge)
		add(activityname.Step, a.Step)
	case PoolRefine:
		add(activityname.Refine, a.Refine)
	default: // Each agent has a trial pool of its own.
		add(activityname.RunTrial, a.RunTrial)
	}
}
