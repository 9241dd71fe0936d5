package results

import "context"

// MarkTerminated notes that a run's workflow was terminated, which leaves the workflow
// no chance to publish that itself.
func (a Archive) MarkTerminated(ctx context.Context, id string) error {
	run, err := a.Run(ctx, id)
	if err != nil || run.Phase == PhaseDone || run.Phase == PhaseTerminated {
		return err
	}
	run.Phase, run.Waits = PhaseTerminated, nil
	return a.SaveRun(ctx, run)
}
