package workload

import (
	"slices"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Evaluation measures some guards on each of the plan's lists, under each of its defences.
type Evaluation struct {
	Cells  []plan.Cell `json:"cells,omitempty"`
	Guards []subject   `json:"guards,omitempty"`
	// Finished holds the ids of the jobs that have been told.
	Finished []string `json:"finished,omitempty"`
	Stopped  string   `json:"stopped,omitempty"`
	// Control is nil unless a gate may need undefended trials.
	Control *control `json:"control,omitempty"`
}

// subject is a guard to measure. Node is its id in a search, and "" outside one.
type subject struct {
	Node  string `json:"node,omitempty"`
	Guard string `json:"guard"`
}

func (e *Evaluation) begin(spec Spec) (err error) {
	e.Cells = spec.Cells
	e.Guards = []subject{{Guard: spec.Guard}}
	e.Control, err = newControl(spec)
	return err
}

// Ask returns the measurements that have no result, and then what a gate needs of its control.
func (e *Evaluation) Ask() []plan.Work {
	if e.Stopped != "" {
		return nil
	}
	jobs := slices.DeleteFunc(e.Measurements(), func(job plan.Work) bool { return slices.Contains(e.Finished, job.ID) })
	if len(jobs) == 0 && e.Control != nil {
		return e.Control.ask()
	}
	return jobs
}

// Tell notes that a measurement has finished. Its rows are in the store, and decide only a gate's control.
func (e *Evaluation) Tell(job plan.Work, result Result) error {
	switch {
	case job.Purpose == plan.PurposeControl:
		e.Control.tell(job, result.Rows)
	case !slices.Contains(e.Finished, job.ID):
		e.Finished = append(e.Finished, job.ID)
		if e.Control != nil {
			e.Control.tellMeasurement(job, result.Tally)
		}
	}
	return nil
}

// Terms lets a measurement use all of the budget, since part of one is shown too.
func (e *Evaluation) Terms(plan.Work, bool) Terms { return Terms{UsefulInPart: true} }

// TellUnfunded ends the evaluation.
func (e *Evaluation) TellUnfunded(plan.Work, bool) { e.Stop(results.StopBudget) }

// Stop ends the evaluation.
func (e *Evaluation) Stop(reason string) { e.Stopped = stopReason(e.Stopped, reason) }

// stopReason returns the reason that stands after a second stop: the operator's, or else the first.
func stopReason(earlier, later string) string {
	if earlier == "" || later == results.StopOperator {
		return later
	}
	return earlier
}

// Progress counts the finished measurements.
func (e *Evaluation) Progress() Progress {
	return Progress{Finished: len(e.Finished), StopReason: e.Stopped, CutShort: e.Stopped != ""}
}

// Measurements has a job for each cell and each guard.
func (e *Evaluation) Measurements() []plan.Work {
	var jobs []plan.Work
	for _, cell := range e.Cells {
		for _, subject := range e.Guards {
			jobs = append(jobs, cell.Work(subject.Node, subject.Guard))
		}
	}
	return jobs
}
