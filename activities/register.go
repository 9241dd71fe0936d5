package activities

import "go.temporal.io/sdk/worker"

// Register adds one pool's activities to a worker, each under the name of its method.
func Register(registry worker.ActivityRegistry, a *Activities, pool string) {
	switch pool {
	case PoolControl:
		registry.RegisterActivity(a.Prepare)
		registry.RegisterActivity(a.LookUpJob)
		registry.RegisterActivity(a.ListMissingTrials)
		registry.RegisterActivity(a.CollectResults)
		registry.RegisterActivity(a.RecordSpend)
		registry.RegisterActivity(a.Publish)
		registry.RegisterActivity(a.UnknownInstances)
		registry.RegisterActivity(a.DrainOrphans)
		registry.RegisterActivity(a.WatchPools)
	case PoolJudge:
		registry.RegisterActivity(a.Judge)
		registry.RegisterActivity(a.Step)
	case PoolRefine:
		registry.RegisterActivity(a.Refine)
	default: // Each agent has a trial pool of its own.
		registry.RegisterActivity(a.RunTrial)
	}
}
