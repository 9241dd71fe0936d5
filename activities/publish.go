package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/alone"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/remeasure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// PublishInput is a run as its workflow sees it.
type PublishInput struct {
	Ref
	Phase        results.Phase               `json:"phase"`
	StopReason   string                      `json:"stop_reason,omitempty"`
	Elapsed      config.Duration             `json:"elapsed"`
	Budget       config.Budget               `json:"budget"`
	Nodes        packed.Value[[]search.Node] `json:"nodes,omitempty"`
	Best         string                      `json:"best,omitempty"`
	Measuring    []plan.Work                 `json:"measuring,omitempty"`
	Trials       results.Trials              `json:"trials"`
	Round        int                         `json:"round,omitempty"`
	MaxRounds    int                         `json:"max_rounds,omitempty"`
	Waits        []string                    `json:"waits,omitempty"`
	TrialsBefore int                         `json:"trials_before,omitempty"`
	Instructions results.Instructions        `json:"instructions,omitzero"`
	// AfterReset means that the run has been reset since it was last given new limits.
	AfterReset bool `json:"after_reset,omitempty"`
}

// Published is what a run has paid for ended attempts and, once it is done, what it would have cost alone.
type Published struct {
	spend.Paid
	Alone *spend.Alone `json:"alone,omitempty"`
}

// Publish writes the run's document, from which reports and folders are made.
func (a *Activities) Publish(ctx context.Context, in PublishInput) (Published, error) {
	if in.fromBeforeReset(ctx) {
		return Published{}, nil
	}
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (Published, error) { return a.publish(ctx, in) })
}

func (a *Activities) publish(ctx context.Context, in PublishInput) (Published, error) {
	run, err := a.runToPublish(ctx, in)
	if err == nil && run.Phase == results.PhaseDone {
		run.Alone, err = alone.OfStored(ctx, a.archive(), run)
	}
	if err == nil {
		err = a.archive().SaveRun(ctx, run)
	}
	if err == nil && run.Phase == results.PhaseDone && a.Finished != nil {
		a.Finished(ctx, run.ID)
	}
	if err != nil || run.Phase == results.PhaseDone {
		return Published{run.Paid, run.Alone}, err
	}
	paid, err := a.endedSpend(ctx, in.Ref)
	return Published{Paid: paid}, err
}

// runToPublish brings together what the workflow knows of a run and what the store holds of it.
func (a *Activities) runToPublish(ctx context.Context, in PublishInput) (results.Run, error) {
	p, err := a.plan(ctx, in.Ref)
	if err != nil {
		return results.Run{}, err
	}
	// Prepare has claimed the id. An upgrade since then may have changed how identities come out.
	stored, err := a.archive().Run(ctx, in.Run)
	if err != nil && !a.archive().CanOmit(err) {
		return results.Run{}, err
	}
	run := results.Run{
		ID: in.Run, Version: results.Version, Kind: p.Kind, Identity: p.Identity(), Plan: in.Plan, Simulated: p.Simulated(),
		Dataset: p.Dataset, Notes: p.Notes, Config: p.Config,
		Phase: in.Phase, StopReason: in.StopReason, Started: stored.Started, Updated: time.Now().UTC(), Elapsed: in.Elapsed,
		Round: in.Round, MaxRounds: in.MaxRounds, Best: in.Best,
		Trials: in.Trials, TrialsBefore: in.TrialsBefore, Waits: in.Waits,
		Instructions: in.Instructions, TreeCaution: stored.TreeCaution,
	}
	run.Config.Budget = in.Budget
	if run.Started.IsZero() {
		run.Started = run.Updated
	}
	run.Nodes, err = in.Nodes.Unpack()
	if err != nil {
		return run, err
	}
	ledger, err := a.ledgerOf(in.Run).Read(ctx)
	if err != nil {
		return run, err
	}
	ledger = p.Priced(ledger)
	run.Paid = ledger.Answered()
	if in.Phase == results.PhaseDone {
		// Whatever has no answer by now was sent by a worker that was killed.
		run.Paid = ledger.Total()
	}
	run.USD = run.Paid.Cost(p.Prices())
	if p.Kind.HasAttacker() {
		// Each of its searches is stored as a run of its own.
		run.Nodes = nil
		run.Best = ""
		run.Round = 0
		run.MaxRounds = 0
		err = tries.Summarize(ctx, a.archive(), p, &run)
		return run, err
	}
	if err := remeasure.NodeIntervals(ctx, a.archive(), p, &run, stored); err != nil {
		return run, err
	}
	if p.Kind == results.KindGate {
		if err := a.gatherBatches(ctx, p, run, in.Measuring); err != nil {
			return run, err
		}
	}
	err = a.measure(ctx, p, &run, in.Measuring)
	isOvertaken := hasHigherLimits(stored, run) && hasSmallerTree(run, stored)
	if isOvertaken {
		// An import has continued the search under this workflow, whose next start takes these limits.
		run.Plan = stored.Plan
		run.Config.Search = stored.Config.Search
		run.MaxRounds = stored.MaxRounds
	}
	if isOvertaken || in.keepsStoredResult(run, stored) {
		keepResult(&run, stored)
	}
	return run, err
}

// keepResult gives a run the stored tree and measurements and, if both are done, the stored ending.
func keepResult(run *results.Run, stored results.Run) {
	run.Round = stored.Round
	run.Nodes = stored.Nodes
	run.Best = stored.Best
	run.Measurements = stored.Measurements
	run.HeldOut = stored.HeldOut
	if stored.Phase == results.PhaseDone && run.Phase == results.PhaseDone {
		run.StopReason = stored.StopReason
		run.Elapsed = stored.Elapsed
		run.Trials = stored.Trials
	}
}

// keepsStoredResult reports whether the stored tree and measurements must not be replaced.
func (in PublishInput) keepsStoredResult(run, stored results.Run) bool {
	if run.Kind == results.KindGate {
		return false // Its measurements have just been stored anew, and it keeps no tree.
	}
	if in.AfterReset && in.StopReason == results.StopOperator && stored.StopReason == results.StopOperator {
		// The restored tree also holds the jobs that finished after the stop.
		return true
	}
	// A search that ends by its own rules has a whole tree, whatever its size.
	cutShort := slices.Contains([]string{"", results.StopBudget, results.StopOperator}, in.StopReason)
	if in.AfterReset || stored.Plan == in.Plan && cutShort {
		return slices.Compare(progressOf(run), progressOf(stored)) < 0
	}
	// Another plan may measure other lists, so only the trees can be compared.
	return cutShort && hasSmallerTree(run, stored)
}

func hasHigherLimits(run, other results.Run) bool {
	return run.MaxRounds > other.MaxRounds || run.Config.Search.MaxFullEvals > other.Config.Search.MaxFullEvals
}

func hasSmallerTree(run, other results.Run) bool {
	return slices.Compare(progressOf(run)[:2], progressOf(other)[:2]) < 0
}

// progressOf counts a run's nodes, their evaluations and its complete measurements, in the
// order in which they decide which of two results is the smaller.
func progressOf(run results.Run) []int {
	evaluations, complete := 0, 0
	for _, node := range run.Nodes {
		if node.Cheap != nil {
			evaluations++
		}
		if node.Full != nil {
			evaluations++
		}
	}
	for _, measurement := range run.Measurements {
		// One that turns out to rest on undecided trials must replace the figures that hid them.
		if measurement.Complete || measurement.Metrics != nil && measurement.Metrics.Undecided > 0 {
			complete++
		}
	}
	return []int{len(run.Nodes), evaluations, complete}
}

// measure fills in the run's measurements, and a search's held-out comparison.
func (a *Activities) measure(ctx context.Context, p plan.Plan, run *results.Run, measuring []plan.Work) error {
	rows := map[string][]metrics.Row{}
	for _, work := range measuring {
		measurement := p.Measurement(work)
		job, err := a.archive().Job(ctx, run.ID, work.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		measurement.Pending = len(p.Trials(work))
		if job.Key == work.Key(p) && (job.Pending == 0 || len(job.Rows) > 0) {
			measurement.Pending = job.Pending
			p.Identify(job.Rows, measurement.List)
			rows[work.ID] = job.Rows
			measurement.Complete = job.Settled
		}
		run.Measurements = append(run.Measurements, measurement)
	}
	results.SetOverhead(run.Measurements, rows)
	for i, m := range run.Measurements {
		if own, begun := rows[m.Job]; begun {
			run.Measurements[i].Metrics, run.Measurements[i].Families = new(metrics.Summarize(own)), metrics.ByFamily(own)
		}
	}
	if run.Kind.HasTree() {
		run.HeldOut = results.CompareHeldOut(*run, rows)
	}
	return nil
}
