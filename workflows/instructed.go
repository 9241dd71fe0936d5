package workflows

import (
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
)

// Instructed returns an input whose workflow obeys an operator's instructions from its first step.
// requestedPlan is the plan that a command last asked for.
func (in Input) Instructed(requestedPlan string, asked results.Instructions) (Input, error) {
	carried := state{Format: carriedFormat, Stopped: asked.Stopped}
	carried.RequestedPlan = requestedPlan
	carried.Skipped = asked.Skipped
	carried.Paused = asked.Paused
	carried.Cancelled = asked.Cancelled
	var err error
	in.Continued, err = packed.Pack(carried)
	return in, err
}
