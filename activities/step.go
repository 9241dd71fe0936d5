package activities

import (
	"cmp"
	"context"
	"time"

	"guardsmith/config"
	"guardsmith/internal/attack"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/run/alone"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/remeasure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/search"
)

// attackTools are Tools that can also play the attacker.
type attackTools interface {
	RewriteLure(context.Context, config.Config, attack.Request) (record.Lure, error)
}

// StepInput asks for a job of the kind plan.Step.
type StepInput struct {
	Ref
	Work plan.Work `json:"work"`
	// Nodes, Round and StopReason describe the search that a step ends.
	Nodes      packed.Value[[]search.Node] `json:"nodes,omitempty"`
	Round      int                         `json:"round,omitempty"`
	StopReason string                      `json:"stop_reason,omitempty"`
}

// Step does the work between the evaluations of a run with an adaptive attacker: it
// has the lures of a try written, or starts or ends a search.
func (a *Activities) Step(ctx context.Context, in StepInput) (JobResult, error) {
	return a.runJob(
		ctx,
		in.Ref,
		in.Run,
		in.Work,
		func(ctx context.Context, p plan.Plan, account *attemptSpend) (results.Job, error) {
			step, err := a.step(ctx, p, in)
			if err = cmp.Or(account.refused(), err); err != nil {
				return results.Job{}, err
			}
			job := jobOf(p, in.Work)
			job.Settled, job.Step, job.Pieces = true, &step, account.meter.Pieces()
			// A search that the budget stopped goes on under a larger one, and must then be ended again.
			if in.StopReason == results.StopBudget {
				return job, nil
			}
			return job, a.archive().SaveJob(ctx, in.Run, job)
		},
	)
}

func (a *Activities) step(ctx context.Context, p plan.Plan, in StepInput) (results.Step, error) {
	if in.Work.Purpose == plan.PurposeEndSearch {
		if err := tries.DropEarlierWinner(ctx, a.archive(), in.Run, in.Work.Guard); err != nil {
			return results.Step{}, err
		}
		return results.Step{Guard: in.Work.Guard}, a.savePart(ctx, p, in)
	}
	tools, ok := a.Tools.(attackTools)
	if !ok {
		return results.Step{}, fault.New(fault.Blocked, "this worker has no attacker").
			WithFix("serve the judge pool with `guardsmith worker`")
	}
	stage := attack.Preparer{
		Stage:   p.Stage(in.Work.Stage),
		Archive: a.archive(), RunID: in.Run, Plan: p, Guard: in.Work.Guard,
		Rewrite: func(ctx context.Context, request attack.Request) (record.Lure, error) {
			return tools.RewriteLure(ctx, p.Config, request)
		},
	}
	if in.Work.Purpose == plan.PurposeStartSearch {
		return stage.PrepareSearch(ctx)
	}
	return stage.PrepareTry(ctx, in.Work.Round)
}

// savePart stores a finished search as a run of its own. So it has a report, and later
// runs know which instances shaped its guards.
func (a *Activities) savePart(ctx context.Context, p plan.Plan, in StepInput) error {
	now := time.Now().UTC()
	run := results.Run{
		ID: results.PartID(
			in.Run,
			in.Work.Stage,
		), PartOf: in.Run, Version: results.Version, Kind: p.Kind, Identity: p.Identity(), Simulated: p.Simulated(),
		Dataset: p.Dataset, Config: p.Config,
		Notes: []string{"a search of " + in.Run + ", whose training lists include the lures that got through"},
		Phase: results.PhaseDone, StopReason: in.StopReason, Started: now, Updated: now,
		Round: in.Round, MaxRounds: p.Config.Search.MaxRounds, Best: in.Work.Node,
	}
	ledger, err := a.ledgerOf(in.Run).Read(ctx)
	if err != nil {
		return err
	}
	for _, paid := range run.SpendByJob(p.Priced(ledger)) {
		run.Paid = run.Paid.Plus(paid)
	}
	run.USD, run.Trials.Run = run.Paid.Cost(p.Prices()), run.Paid.Attempts
	run.Nodes, err = in.Nodes.Unpack()
	if err != nil {
		return err
	}
	if err := remeasure.NodeIntervals(ctx, a.archive(), p, &run, results.Run{}); err != nil {
		return err
	}
	run.Alone, err = alone.Of(ctx, a.archive(), p, run)
	if err != nil {
		return err
	}
	run.Plan, err = p.Save(ctx, a.Store)
	if err != nil {
		return err
	}
	return a.archive().SaveRun(ctx, run)
}
