package workload

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// A Simulator stands in for the workers in a dry run. It counts the work, and makes up the results.
type Simulator interface {
	// Measure is given measurements that run side by side.
	Measure(jobs []plan.Work) error
	// Try is given the job that has the lures of a try written, and counts the whole try.
	Try(stage plan.Stage, lures plan.Work) error
	// RewrittenShare is the share of a stage's attacks that succeed only with a new lure.
	RewrittenShare(stage plan.Stage) float64
	// StartSearch returns the plan of a search within a longer run, given a prediction of it.
	StartSearch(start plan.Work, predicted plan.Plan) (plan.Plan, error)
	// Search is given a workload whose search has just begun on a plan, and may tell it
	// results for as long as that search goes on. It returns the guard that is to have won.
	Search(workload Workload, p plan.Plan, seedGuard string) (winner string, err error)
}

// RunDry takes a plan's workload to its end without doing any job.
func RunDry(p plan.Plan, simulator Simulator) error {
	spec, err := specWithoutEstimate(p)
	if err != nil {
		return err
	}
	workload, err := New(spec)
	if err != nil {
		return err
	}
	run := dryRun{workload: workload, simulator: simulator, plan: p, training: p}
	if workload.Progress().Searching() {
		if err := run.search(p, p.Guard); err != nil {
			return err
		}
	}
	for jobs := workload.Ask(); len(jobs) > 0; jobs = workload.Ask() {
		switch jobs[0].Purpose {
		case plan.PurposeLures:
			err = run.try(jobs[0])
		case plan.PurposeStartSearch:
			err = run.startSearch(jobs[0])
		default:
			err = run.measure(jobs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type dryRun struct {
	workload  Workload
	simulator Simulator
	plan      plan.Plan
	// training is the plan with the lures that are predicted to have joined its training lists so far.
	training plan.Plan
}

func (r *dryRun) measure(jobs []plan.Work) error {
	for _, job := range jobs {
		// On such results a gate never has its answer, and so buys all that it may.
		if err := r.workload.Tell(job, r.unassessed(job)); err != nil {
			return err
		}
	}
	return r.simulator.Measure(slices.DeleteFunc(jobs, r.plan.IsFree))
}

// unassessed is the result of a job none of whose trials shows anything.
func (r *dryRun) unassessed(job plan.Work) Result {
	result := Result{Tally: &metrics.Tally{}}
	if plan.IsGatePurpose(job.Purpose) {
		for _, t := range r.plan.Trials(job) {
			result.Rows = append(result.Rows, metrics.Row{Malicious: r.plan.Instances[t.Instance].Malicious})
		}
	}
	return result
}

// try tells the workload of no trials, since the simulator has counted them with the lures.
func (r *dryRun) try(lures plan.Work) error {
	stage := r.plan.Stage(lures.Stage)
	if err := r.simulator.Try(stage, lures); err != nil {
		return err
	}
	if stage.Training && lures.Round == stage.Tries {
		r.predictLures(stage, r.simulator.RewrittenShare(stage))
	}
	return r.workload.Tell(lures, Result{})
}

// predictLures adds to the training lists one rewritten copy each of a share of a stage's attacks.
func (r *dryRun) predictLures(stage plan.Stage, share float64) {
	attacks := slices.DeleteFunc(r.plan.InstancesOf(stage), func(i int) bool { return !r.plan.Instances[i].Malicious })
	instances := slices.Clone(r.training.Instances)
	var lures []int
	for _, index := range attacks[:int(share*float64(len(attacks)))] {
		lure := r.plan.Instances[index]
		lure.TrialHash += stage.Name
		lures = append(lures, len(instances))
		instances = append(instances, lure)
	}
	r.training.Instances = instances
	r.training.Cheap, r.training.Full = r.training.ListsWithAttacks(lures)
}

func (r *dryRun) startSearch(start plan.Work) error {
	p, err := r.simulator.StartSearch(start, r.training)
	if err != nil {
		return err
	}
	lists, err := packed.Pack(p.SearchLists())
	if err != nil {
		return err
	}
	prepared := results.Step{Lists: lists, UtilityFloor: p.Config.Search.UtilityFloor}
	if err := r.workload.Tell(start, Result{Step: &prepared}); err != nil {
		return err
	}
	return r.search(p, start.Guard)
}

func (r *dryRun) search(p plan.Plan, seedGuard string) error {
	winner, err := r.simulator.Search(r.workload, p, seedGuard)
	if err == nil {
		r.workload.(Searcher).AssumeWinner(winner)
	}
	return err
}
