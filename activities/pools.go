package activities

import "guardsmith/internal/run/plan"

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
	var pools []string
	for _, agent := range p.Agents() {
		pools = append(pools, TrialPool(agent))
	}
	pools = append(pools, PoolJudge)
	if p.Refines() {
		pools = append(pools, PoolRefine)
	}
	return pools
}
