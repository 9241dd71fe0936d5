package runview

import (
	"context"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
)

// AddProgress brings an unfinished run up to date from its ledger, and from its workflow if the
// archive can ask that. A run is published only a few times a round, and not at all when it is killed.
func AddProgress(ctx context.Context, archive results.Archive, run *results.Run) error {
	if run.Phase == results.PhaseDone {
		return nil
	}
	if err := addSpend(ctx, archive, run); err != nil {
		return err
	}
	if archive.Observe != nil {
		archive.Observe(ctx, run)
	}
	return nil
}

func addSpend(ctx context.Context, archive results.Archive, run *results.Run) error {
	ledger := spend.Ledger{}
	if err := archive.ReadLedger(ctx, run.ID, ledger); err != nil {
		return err
	}
	now := ledger.Answered()
	if now.Tokens.Total() <= run.Paid.Tokens.Total() && now.Trials-run.TrialsBefore <= run.Trials.Run {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return err
	}
	run.Paid = p.Priced(ledger).Answered()
	run.USD, run.Trials.Run = run.Paid.Cost(p.Prices()), max(run.Trials.Run, run.Paid.Trials-run.TrialsBefore)
	return nil
}
