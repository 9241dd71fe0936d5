package forecast

import (
	"context"
	"math"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// stages goes through a run with an adaptive attacker.
func (w *walk) stages(ctx context.Context) error {
	winner, cycle := w.plan.Guard, w.plan
	for _, stage := range w.plan.Stages() {
		if stage.Tries == 0 {
			p, err := w.prepared(ctx, cycle, stage.JobID(plan.PurposeStartSearch, 0))
			if err != nil {
				return err
			}
			winner = w.search(p, stage.Name, winner)
			continue
		}
		guard := winner
		if stage.OnSeed {
			guard = w.plan.Guard
		}
		for try := 1; try <= stage.Tries; try++ {
			if err := w.try(ctx, stage, guard, try); err != nil {
				return err
			}
		}
		if stage.Training && w.greatest {
			cycle = cycle.WithLuresOf(w.plan, stage, 1)
		} else if stage.Training {
			cycle = cycle.WithLuresOf(w.plan, stage, w.resisted(1)-w.resisted(stage.Tries))
		}
	}
	return nil
}

// prepared returns the plan as a stored step left it, or p if the step is not stored.
func (w *walk) prepared(ctx context.Context, p plan.Plan, stepID string) (plan.Plan, error) {
	job, ok := w.stored.settled("", stepID, "")
	if !ok || job.Step == nil {
		return p, nil
	}
	return w.plan.WithOverlay(ctx, w.stored.archive.Store, job.Step.Overlay)
}

// resisted is the share of attacks that has not succeeded after some tries.
func (w *walk) resisted(tries int) float64 {
	if w.greatest {
		return 1
	}
	return math.Pow(1-w.rates.trial[results.Victim{}].asr(), float64(tries))
}

func (w *walk) try(ctx context.Context, stage plan.Stage, guard string, try int) error {
	stepID, generates := stage.JobID(plan.PurposeLures, try), w.plan.Kind.MakesAttacks()
	step, prepared := w.stored.settled("", stepID, "")
	// The stored tries may be against the winner of a smaller budget.
	prepared = prepared && step.Step != nil && step.Step.Guard == guard
	if _, done := w.stored.settled("", stage.JobID(plan.PurposeTry, try), ""); done && prepared {
		return nil
	}
	defer w.endStep()
	evaluate := func(p plan.Plan, instances []int) {
		job := search.Job{Guard: guard, Batches: []search.Batch{{Replicate: try - 1, Instances: instances}}}
		w.evaluate(p, plan.Work{Job: job, Defense: stage.Defense})
	}
	if prepared {
		p, err := w.prepared(ctx, w.plan, stepID)
		if err == nil {
			evaluate(p, step.Step.Trials)
		}
		return err
	}
	if try == 1 && !generates {
		evaluate(w.plan, w.plan.InstancesOf(stage))
		return nil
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
