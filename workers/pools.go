package workers

import (
	"strconv"
	"strings"

	"guardsmith/activities"
	"guardsmith/internal/fault"
)

const maxSlots = 10_000

// Pools gives each pool's concurrency. Zero leaves a pool out.
type Pools struct{ Control, Trial, Judge, Refine int }

// AllPools returns every pool, sized for so many trials at once. Control is large
// because its work is short, and mostly waits for the store.
func AllPools(jobs int) Pools { return Pools{Control: 256, Trial: jobs, Judge: jobs, Refine: 4} }

// ParsePools reads names such as "control" or "trial=16". A pool without a number
// is sized as by AllPools.
func ParsePools(names []string, jobs int) (Pools, error) {
	var pools Pools
	usual := AllPools(jobs)
	for _, entry := range names {
		name, number, sized := strings.Cut(strings.TrimSpace(entry), "=")
		var slots *int
		var usualSlots int
		switch name {
		case activities.PoolControl:
			slots, usualSlots = &pools.Control, usual.Control
		case activities.PoolTrial:
			slots, usualSlots = &pools.Trial, usual.Trial
		case activities.PoolJudge:
			slots, usualSlots = &pools.Judge, usual.Judge
		case activities.PoolRefine:
			slots, usualSlots = &pools.Refine, usual.Refine
		default:
			return Pools{}, fault.Inputf("there is no pool %q", name).
				WithFix("name any of control, trial, judge and refine, such as --pool trial=16,judge")
		}
		if !sized {
			*slots = usualSlots
			continue
		}
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > maxSlots {
			return Pools{}, fault.Inputf("the %s pool cannot have %q slots", name, number).
				WithFix("give a number from 1 to %d", maxSlots)
		}
		*slots = n
	}
	if pools == (Pools{}) {
		return Pools{}, fault.Inputf("no pool is named").WithFix("pass --pool control,trial,judge,refine")
	}
	return pools, nil
}
