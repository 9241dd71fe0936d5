package activities

import (
	"context"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// gatherBatches stores the trials that a gate has bought as one measurement for each guard and list, so
// that every reader of evaluations can read a gate. They are settled once the gate has ended by itself.
func (a *Activities) gatherBatches(ctx context.Context, p plan.Plan, run results.Run, measuring []plan.Work) error {
	ended := run.Phase == results.PhaseDone
	for _, work := range measuring {
		job := jobOf(p, work)
		job.Settled = ended && run.StopReason == ""
		stored, err := a.archive().Job(ctx, run.ID, work.ID)
		if err != nil && !a.archive().CanOmit(err) {
			return err
		}
		if !ended && stored.Key == job.Key && !stored.Settled {
			continue
		}
		job.Rows, err = a.rows(ctx, p.WithVictim(work.Victim), work)
		if err != nil {
			return err
		}
		if err := a.archive().SaveJob(ctx, run.ID, job); err != nil {
			return err
		}
	}
	return nil
}
