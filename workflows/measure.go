package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Measure evaluates one guard on the lists and under the defences of a stored
// plan. It answers to the same query, signals and update as Search.
func Measure(ctx workflow.Context, in Input) (Status, error) {
	s, err := start(ctx, results.KindEval, in)
	if err != nil {
		return Status{}, err
	}
	return s.run(ctx, measurements{s, func() []search.Node { return []search.Node{{Guard: s.Info.Guard}} }})
}

// measurements is the workload that measures some guards on each of the plan's
// lists, under each of its defences.
type measurements struct {
	*supervisor
	guards func() []search.Node
}

// all includes the measurements that have finished.
func (m measurements) all() []plan.Work {
	var work []plan.Work
	guards := m.guards()
	for _, cell := range m.Info.Cells {
		for _, guard := range guards {
			work = append(work, cell.Work(guard.ID, guard.Guard))
		}
	}
	return work
}

func (m measurements) outstanding() []plan.Work {
	return slices.DeleteFunc(m.all(), func(w plan.Work) bool { return slices.Contains(m.Measured, w.ID) })
}

func (m measurements) accept(work plan.Work, _ activities.Outcome) error {
	m.Measured = append(m.Measured, work.ID)
	return nil
}

func (measurements) reservedTrials(*job) int { return 0 }

func (m measurements) onBudgetSpent(*job) activities.Outcome {
	m.halt(results.StopBudget)
	return activities.Outcome{}
}
