package workload

import (
	"fmt"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Attack measures a guard against an attacker that rewrites each lure that failed. It does its
// stages in order. Each try of a stage is two jobs: one has the lures written, and one runs them.
type Attack struct {
	// Stages holds the stage in progress, and then the later ones.
	Stages []plan.Stage `json:"stages,omitempty"`
	// Guard is attacked in every stage but those on the Seed.
	Guard string `json:"guard"`
	Seed  string `json:"seed"`
	// Tries counts the finished tries of the stage in progress, and Finished those of all stages.
	Tries    int `json:"tries"`
	Finished int `json:"finished"`
	// Lures is what was prepared for the try in progress, and nil until then.
	Lures   *results.Step `json:"lures,omitempty"`
	Stopped string        `json:"stopped,omitempty"`
}

func (a *Attack) begin(spec Spec) error {
	a.Stages = spec.Stages
	a.Guard = spec.Guard
	a.Seed = spec.Guard
	return nil
}

// Ask returns the next job of the try in progress.
func (a *Attack) Ask() []plan.Work {
	if len(a.Stages) == 0 || a.Stopped != "" {
		return nil
	}
	stage := a.Stages[0]
	try := a.Tries + 1
	guard := a.Guard
	if stage.OnSeed {
		guard = a.Seed
	}
	if a.Lures == nil {
		return []plan.Work{stageJob(stage, plan.Step, plan.PurposeLures, try, guard)}
	}
	job := stageJob(stage, search.Evaluate, plan.PurposeTry, try, guard)
	job.Overlay = a.Lures.Overlay
	// The first try has replicate 0, and so shares its trials with an evaluation.
	job.Batches = []search.Batch{{Replicate: try - 1, Instances: a.Lures.Trials}}
	return []plan.Work{job}
}

func stageJob(stage plan.Stage, kind search.Kind, purpose string, try int, guard string) plan.Work {
	job := search.Job{ID: stage.JobID(purpose, try), Kind: kind, Guard: guard, Round: try, Purpose: purpose}
	return plan.Work{Job: job, Defense: stage.Defense, Stage: stage.Name}
}

// Tell ends the try, unless the job has prepared trials for it. Once every attack has
// succeeded, a try has none.
func (a *Attack) Tell(job plan.Work, result Result) error {
	if len(a.Stages) == 0 || job.Stage != a.Stages[0].Name || job.Round != a.Tries+1 {
		return nil
	}
	if result.Step != nil && len(result.Step.Trials) > 0 {
		a.Lures = result.Step
		return nil
	}
	a.Lures = nil
	a.Tries++
	a.Finished++
	if a.Tries == a.Stages[0].Tries {
		a.Stages, a.Tries = a.Stages[1:], 0
	}
	return nil
}

// Terms lets a try use all of the budget, since part of one is shown too.
func (a *Attack) Terms(plan.Work, bool) Terms { return Terms{UsefulInPart: true} }

// TellUnfunded ends the attack.
func (a *Attack) TellUnfunded(plan.Work, bool) { a.Stop(results.StopBudget) }

// Stop ends the attack.
func (a *Attack) Stop(reason string) { a.Stopped = stopReason(a.Stopped, reason) }

// Progress names the try in progress.
func (a *Attack) Progress() Progress {
	progress := Progress{Finished: a.Finished, StopReason: a.Stopped, CutShort: a.Stopped != ""}
	if len(a.Stages) > 0 {
		progress.Stage = fmt.Sprintf("%s, try %d of %d", a.Stages[0].Name, a.Tries+1, a.Stages[0].Tries)
	}
	return progress
}

// Measurements is empty: package tries works an attack's figures out from its stored jobs.
func (a *Attack) Measurements() []plan.Work { return nil }
