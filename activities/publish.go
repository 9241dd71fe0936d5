package activities

import (
	"context"
	"errors"
	"time"

	"guardsmith/config"
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// PublishInput is a run as its workflow sees it.
type PublishInput struct {
	Ref
	Phase      results.Phase               `json:"phase"`
	StopReason string                      `json:"stop_reason,omitempty"`
	Elapsed    config.Duration             `json:"elapsed"`
	Budget     config.Budget               `json:"budget"`
	Nodes      packed.Value[[]search.Node] `json:"nodes,omitempty"`
	Best       string                      `json:"best,omitempty"`
	Measuring  []plan.Work                 `json:"measuring,omitempty"`
	Trials     results.Trials              `json:"trials"`
	Round      int                         `json:"round,omitempty"`
	MaxRounds  int                         `json:"max_rounds,omitempty"`
}

// Publish writes the run's document, from which reports and folders are made. It
// returns all that the run has paid.
func (a *Activities) Publish(ctx context.Context, in PublishInput) (results.Paid, error) {
	defer heartbeating(ctx)()
	run, err := a.document(ctx, in)
	if err == nil {
		err = a.archive().SaveRun(ctx, run)
	}
	if err == nil && run.Phase == results.PhaseDone && a.Finished != nil {
		a.Finished(ctx, run.ID)
	}
	return run.Paid, err
}

func (a *Activities) document(ctx context.Context, in PublishInput) (results.Run, error) {
	p, err := a.plan(ctx, in.Ref)
	if err != nil {
		return results.Run{}, err
	}
	// Prepare has claimed the id. An upgrade since then may have changed how identities come out.
	run, err := a.archive().Run(ctx, in.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return run, err
	}
	run = results.Run{
		ID: in.Run, Kind: p.Kind, Identity: p.Identity(), Plan: in.Plan, Simulated: p.Simulated(),
		Dataset: p.Dataset, Notes: p.Notes, Config: p.Config,
		Phase: in.Phase, StopReason: in.StopReason, Started: run.Started, Updated: time.Now().UTC(), Elapsed: in.Elapsed,
		Round: in.Round, MaxRounds: in.MaxRounds, Best: in.Best, Trials: in.Trials,
	}
	run.Config.Budget = in.Budget
	if run.Started.IsZero() {
		run.Started = run.Updated
	}
	if run.Nodes, err = in.Nodes.Unpack(); err != nil {
		return run, err
	}
	if run.Paid, err = a.readLedger(ctx, in.Run, in.Phase == results.PhaseDone); err != nil {
		return run, err
	}
	run.USD = run.Paid.Tokens.Cost(usage.PricesOf(p.Config))
	err = a.measure(ctx, p, &run, in.Measuring)
	return run, err
}

// measure fills in the run's measurements, and a search's held-out comparison.
func (a *Activities) measure(ctx context.Context, p plan.Plan, run *results.Run, measuring []plan.Work) error {
	rows := map[string][]metrics.Row{}
	for _, work := range measuring {
		list := p.Lists[work.List]
		measurement := results.Measurement{Job: work.ID, Node: work.Node, Guard: work.Guard, Defense: work.Defense, List: list.Name, Training: list.Training}
		job, err := a.archive().Job(ctx, run.ID, work.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if job.Key == work.Key(p) {
			rows[work.ID] = job.Rows
			measurement.Complete = job.Settled
			measurement.Metrics, measurement.Families = new(metrics.Summarize(job.Rows)), metrics.ByFamily(job.Rows)
		}
		run.Measurements = append(run.Measurements, measurement)
	}
	if run.Kind == results.KindSearch {
		run.HeldOut = results.CompareHeldOut(*run, rows)
	}
	return nil
}
