package forecast

import (
	"math"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// StartSearch takes the training lists from the stored step, if there is one.
func (w *walk) StartSearch(start plan.Work, predicted plan.Plan) (plan.Plan, error) {
	job, ok := w.stored.settled("", start.ID, "")
	if !ok || job.Step == nil {
		return predicted, nil
	}
	return w.plan.WithOverlay(w.ctx, w.stored.archive.Store, job.Step.Overlay)
}

// RewrittenShare is the share of attacks that fail in the first try, and succeed in a later one.
func (w *walk) RewrittenShare(stage plan.Stage) float64 {
	if w.greatest {
		return 1
	}
	return w.resisted(1) - w.resisted(stage.Tries)
}

// resisted is the share of attacks that has not succeeded after some tries.
func (w *walk) resisted(tries int) float64 {
	if w.greatest {
		return 1
	}
	return math.Pow(1-w.rates.trial[results.Victim{}].asr(), float64(tries))
}

// Try counts what the store lacks of a try's lures and trials.
func (w *walk) Try(stage plan.Stage, luresJob plan.Work) error {
	guard := luresJob.Guard
	try := luresJob.Round
	generates := w.plan.Kind.MakesAttacks()
	step, prepared := w.stored.settled("", luresJob.ID, "")
	// The stored tries may be against the winner of a smaller budget.
	prepared = prepared && step.Step != nil && step.Step.Guard == guard
	_, done := w.stored.settled("", stage.JobID(plan.PurposeTry, try), "")
	if done && prepared {
		return nil
	}
	defer w.endStep()
	evaluate := func(p plan.Plan, instances []int) error {
		job := search.Job{Guard: guard, Batches: []search.Batch{{Replicate: try - 1, Instances: instances}}}
		_, err := w.evaluate(p, plan.Work{Job: job, Defense: stage.Defense})
		return err
	}
	if prepared {
		p, err := w.plan.WithOverlay(w.ctx, w.stored.archive.Store, step.Step.Overlay)
		if err != nil {
			return err
		}
		return evaluate(p, step.Step.Trials)
	}
	if try == 1 && !generates {
		return evaluate(w.plan, w.plan.InstancesOf(stage))
	}
	lures := int(math.Round(float64(w.plan.AttacksOf(stage)) * w.resisted(try-1)))
	w.lures += lures
	for range lures {
		w.addQuestion(w.rates.lure)
	}
	w.endStep()
	w.addTrials(results.Victim{}, lures)
	if !generates { // As many attacks are retried unchanged, as controls.
		w.addTrials(results.Victim{}, lures)
	}
	return nil
}
