package workload

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
)

// Vetting runs each skill's steps and, if it has a model, has an agent use the skill under each defence.
type Vetting struct{ Evaluation }

func (v *Vetting) begin(spec Spec) error {
	// A guard speaks to a model, so it has no say in steps that are run without one.
	spec.Cells = slices.DeleteFunc(slices.Clone(spec.Cells), func(cell plan.Cell) bool {
		return cell.Name == plan.StepsList && cell.Defense != config.DefenseNone
	})
	return v.Evaluation.begin(spec)
}
