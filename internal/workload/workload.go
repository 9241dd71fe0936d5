// Package workload decides which jobs each kind of run needs. Like package search, it is pure:
// a workload is asked for jobs and told their results, and its state is JSON.
//
// So the same code runs on Temporal, rebuilds a run when it is told the stored results, and
// gives the forecast when it is run dry. Read evaluation.go, search.go, attack.go, hardening.go
// and generation.go in that order: the later are made of the earlier.
package workload

import (
	"encoding/json"
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Workload is a run in progress. It is deterministic, and not safe for concurrent use. The
// fields of each implementation are exported for JSON alone.
type Workload interface {
	// Ask returns the jobs that can be done now, and the same jobs again until they are told.
	// It returns none once the run has ended.
	Ask() []plan.Work
	// Tell takes a job's result. The job may have stopped being needed since it was asked for.
	Tell(plan.Work, Result) error
	// Terms says how a job may use the run's budget. An optional job is one whose
	// result can be made up of what is stored, such as a step of a race.
	Terms(job plan.Work, optional bool) Terms
	// TellUnfunded says that the budget cannot pay for a job. An optional job must then be
	// told its made-up result. Any other is not asked for again.
	TellUnfunded(job plan.Work, optional bool)
	// Stop ends the run with what it has.
	Stop(reason string)
	Progress() Progress
	// Measurements lists the jobs that measure the plan's lists, finished or not.
	Measurements() []plan.Work
}

// Searcher is a workload that holds one search or several.
type Searcher interface {
	Workload
	// AskAhead returns jobs that will be needed however the search ends, and so can fill idle slots.
	AskAhead() []plan.Work
	// AssumeWinner ends the search in progress as if this guard had won. It is for dry runs.
	AssumeWinner(guard string)
}

// Result is what a job found: an evaluation's rows, a refinement's guards, or what a step prepared.
type Result struct {
	// Rows are empty for a measurement and a try. Those can be too many for a history, and a reviewer may change
	// them later. So a workload that decides by results asks for batches, as a search does, whose rows never change.
	Rows []metrics.Row
	// Tally sums the rows of a measurement, in a run with a gate.
	Tally  *metrics.Tally
	Guards []string
	Step   *results.Step
}

// Terms say how one job may use a budget.
type Terms struct {
	// ReservedTrials is how many trials' worth of budget the job must leave for later jobs.
	ReservedTrials int
	// UsefulInPart means that the job is worth starting even if it cannot be finished.
	UsefulInPart bool
}

// pending is a workload that has yet to be given its Spec, or to be read from JSON.
type pending interface {
	Workload
	begin(Spec) error
}

func blank(kind results.Kind) (pending, error) {
	switch kind {
	case results.KindEval:
		return &Evaluation{}, nil
	case results.KindSearch:
		return &Search{}, nil
	case results.KindAttack:
		return &Attack{}, nil
	case results.KindHarden:
		return &Hardening{}, nil
	case results.KindGenerate:
		return &Generation{}, nil
	case results.KindVet:
		return &Vetting{}, nil
	case results.KindGate:
		return &Gate{}, nil
	default:
		return nil, fmt.Errorf("no workload runs the kind %q", kind)
	}
}

// New begins the workload of a run.
func New(spec Spec) (Workload, error) {
	workload, err := blank(spec.Kind)
	if err != nil {
		return nil, err
	}
	return workload, workload.begin(spec)
}

// Unmarshal returns the workload that json.Marshal made data of.
func Unmarshal(kind results.Kind, data []byte) (Workload, error) {
	workload, err := blank(kind)
	if err != nil {
		return nil, err
	}
	return workload, json.Unmarshal(data, workload)
}
