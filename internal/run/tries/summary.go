package tries

import (
	"context"
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Summarize fills in a run's attacks, and a measurement for the trials of each try.
func Summarize(ctx context.Context, archive results.Archive, p plan.Plan, run *results.Run) error {
	run.Attacks, run.Measurements, run.Hardening = nil, nil, nil
	histories := map[string]History{}
	for _, stage := range p.Stages() {
		if stage.Tries == 0 {
			continue
		}
		h, err := Read(ctx, archive, run.ID, p, stage, stage.Tries)
		if err != nil {
			return err
		}
		histories[stage.Name], run.Attacks = h, append(run.Attacks, h.Result())
		for _, job := range h.Jobs {
			m := results.Measurement{
				Job: job.ID, Guard: h.Guard, GuardName: stage.Name, Defense: stage.Defense, List: fmt.Sprint("try ", job.Round), Complete: job.Settled,
				Metrics: new(metrics.Summarize(job.Rows)), Families: metrics.ByFamily(job.Rows),
			}
			if p.Kind != results.KindGenerate {
				p.MarkTry(&m, stage)
			}
			run.Measurements = append(run.Measurements, m)
		}
	}
	if seed, winner := histories[results.StageSeed], histories[results.StageWinner]; winner.Finished > 0 && winner.Finished == winner.Stage.Tries {
		change := metrics.Compare(seed.Jobs[0].Rows, winner.Jobs[0].Rows)
		change.ASR = metrics.Compare(seed.Rows(seed.Finished), winner.Rows(winner.Finished)).ASR
		run.Hardening = &change
	}
	return nil
}
