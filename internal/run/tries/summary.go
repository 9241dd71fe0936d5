package tries

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Summarize fills in a run's attacks, and a measurement for the trials of each try.
func Summarize(ctx context.Context, archive results.Archive, p plan.Plan, run *results.Run) error {
	run.Attacks = nil
	run.Measurements = nil
	run.Hardening = nil
	histories, finished := map[string]History{}, true
	for _, stage := range p.Stages() {
		if stage.Tries == 0 {
			end, err := archive.Job(ctx, run.ID, stage.JobID(plan.PurposeEndSearch, 0))
			if ignoreMissing(err) != nil {
				return err
			}
			finished = finished && end.Settled
			continue
		}
		h, err := Read(ctx, archive, run.ID, p, stage, stage.Tries)
		if err != nil {
			return err
		}
		histories[stage.Name] = h
		run.Attacks = append(run.Attacks, h.Result())
		finished = finished && h.Finished == stage.Tries
		for _, job := range h.Jobs {
			if stage.Training && !job.Settled && run.StopReason == results.StopBudget {
				continue // The run went on without this try.
			}
			m := results.Measurement{
				Job: job.ID, Guard: h.Guard, GuardName: stage.Name, Defense: stage.Defense,
				List: fmt.Sprint("try ", job.Round), Complete: job.Settled,
				Metrics: new(metrics.Summarize(job.Rows)), Families: metrics.ByFamily(job.Rows),
			}
			if !p.Kind.MakesAttacks() {
				p.MarkTry(&m, stage)
			}
			run.Measurements = append(run.Measurements, m)
		}
	}
	if finished {
		run.StopReason = "" // Every stage has its result, so nothing was cut short.
	}
	seed := histories[results.StageSeed]
	winner := histories[results.StageWinner]
	if winner.Finished > 0 && winner.Finished == winner.Stage.Tries {
		change := metrics.Compare(seed.Jobs[0].Rows, winner.Jobs[0].Rows)
		change.ASR = metrics.Compare(seed.Rows(seed.Finished), winner.Rows(winner.Finished)).ASR
		run.Hardening = &change
	}
	return nil
}

// DropEarlierWinner removes the tries against a guard that was the winner when a budget ended the
// cycles, once a search has gone on to another one. Their trials and lures stay in the store.
func DropEarlierWinner(ctx context.Context, archive results.Archive, runID, winner string) error {
	first := plan.Stage{Name: results.StageWinner}.JobID(plan.PurposeLures, 1)
	job, err := archive.Job(ctx, runID, first)
	if err != nil || job.Step.Guard == winner {
		return ignoreMissing(err)
	}
	keys, err := archive.Store.List(ctx, results.JobKey(runID, results.StageWinner+"-"))
	if err != nil {
		return err
	}
	// The first step's key sorts first. Delete it last, so that a retry after a fault still finds the rest.
	for _, key := range slices.Backward(keys) {
		if err := archive.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
