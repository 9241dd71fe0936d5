package operator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"guardsmith/internal/roster"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

const (
	// observeWithin keeps a dead worker from holding up a page or a list for long.
	observeWithin = 4 * time.Second
	// ledgerWithin keeps an outage of the store from hiding the status that reports it.
	ledgerWithin = 2 * time.Second
)

// Observer finds what runs are doing now. It is safe for concurrent use.
type Observer struct {
	// Client is nil where no Temporal server is running.
	Client client.Client
	// Archive must not have Observe set.
	Archive results.Archive
	// SharedStore means that workers of another Temporal server may use the store.
	SharedStore bool

	mu sync.Mutex
	// ledgers and latestPlan save reading the same objects at each look.
	ledgers        map[string]spend.Ledger
	latestPlan     plan.Plan
	latestPlanHash string
}

// View is Run.View with the spend as it is now. A workflow reads its ledger only now and then.
func (o *Observer) View(ctx context.Context, id string) (View, error) {
	view, err := Run{Client: o.Client, ID: id}.View(ctx)
	if err != nil || view.Phase == results.PhaseDone {
		return view, err
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerWithin)
	defer cancel()
	if view.Plan == "" {
		// The workflow has yet to read what an earlier start left.
		run, err := runview.Run(ctx, o.Archive, id)
		if err == nil && run.Phase != results.PhaseDone {
			view.Trials = run.Trials
			view.Paid = run.Paid
			view.Tokens = run.Paid.Tokens.Total()
			view.USD = run.USD
		}
		return view, nil
	}
	p, planErr := o.plan(ctx, view.Plan)
	ledger, ledgerErr := o.ledger(ctx, id)
	paid := p.Priced(ledger).Answered()
	// Without the run's store, the workflow's own reading stands.
	if planErr == nil && ledgerErr == nil && paid.Tokens.Total() >= view.Tokens {
		view.Paid = paid
		view.Tokens = paid.Tokens.Total()
		view.USD = paid.Cost(p.Prices())
		view.Trials = view.Tally.Trials(paid.Trials)
		account := spend.Account{Limit: view.Budget, Prices: p.Prices(), Paid: paid, Elapsed: view.Elapsed.Std()}
		view.OverBudget = account.Overrun()
	}
	return view, nil
}

func (o *Observer) plan(ctx context.Context, hash string) (plan.Plan, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if hash != o.latestPlanHash {
		loaded, err := plan.Load(ctx, o.Archive.Store, hash)
		if err != nil {
			return plan.Plan{}, err
		}
		o.latestPlan, o.latestPlanHash = loaded, hash
	}
	return o.latestPlan, nil
}

func (o *Observer) ledger(ctx context.Context, id string) (spend.Ledger, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ledgers == nil {
		o.ledgers = map[string]spend.Ledger{}
	}
	if o.ledgers[id] == nil {
		o.ledgers[id] = spend.Ledger{}
	}
	err := o.Archive.ReadLedger(ctx, id, o.ledgers[id])
	return maps.Clone(o.ledgers[id]), err
}

// Observe corrects a run that is stored as unfinished. It suits results.Archive.Observe.
func (o *Observer) Observe(ctx context.Context, run *results.Run) {
	if o.Client == nil {
		o.observeUnknown(ctx, run)
		return
	}
	asking, cancel := context.WithTimeout(ctx, observeWithin)
	defer cancel()
	described, err := o.Client.DescribeWorkflowExecution(asking, run.ID, "")
	_, unknown := errors.AsType[*serviceerror.NotFound](err)
	workflow := described.GetWorkflowExecutionInfo()
	switch {
	case unknown:
		o.observeUnknown(ctx, run)
	case err != nil:
		run.Waits = []string{"Temporal does not answer, so this is the state that was last stored"}
	case workflow.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
		o.observeRunning(ctx, run, workflow.GetTaskQueue())
	default:
		o.ObserveEnded(ctx, run)
	}
}

func (o *Observer) observeRunning(ctx context.Context, run *results.Run, queue string) {
	unserved := o.Unserved(ctx, queue)
	within := observeWithin
	if unserved {
		// An answer is unlikely, but a worker that cannot write to the store is not on the roster.
		within = time.Second
	}
	asking, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	view, err := o.View(asking, run.ID)
	switch {
	case errors.Is(err, ErrNotRunning):
		o.ObserveEnded(ctx, run)
	case err != nil && unserved:
		MarkInterrupted(run)
	case err != nil:
		run.Waits = []string{ErrNoAnswer.Error() + ", so this is the state that was last stored"}
	case view.Phase == results.PhaseDone:
		// Its results are on their way to the store.
		run.Phase, run.Waits = results.PhaseStopping, nil
	case view.Plan == "":
		run.Phase, run.Waits = view.Phase, view.Holdups()
	default:
		run.Phase = view.Phase
		run.Waits = view.Holdups()
		run.InProgress = view.Progress()
		run.Trials = view.Trials
		run.Paid = view.Paid
		run.USD = view.USD
		run.Elapsed = view.Elapsed
		if run.Kind.HasTree() {
			run.Round = max(run.Round, view.Round)
			run.MaxRounds = view.MaxRounds
		}
	}
}

// Unserved reports whether the store's roster shows that no worker serves a queue.
func (o *Observer) Unserved(ctx context.Context, queue string) bool {
	unserved, err := roster.Unserved(ctx, o.Archive.Store, []string{queue})
	return err == nil && len(unserved) > 0
}

// ObserveEnded is Observe for a run whose workflow has ended. It reads the run again, since
// it may have finished after it was first read.
func (o *Observer) ObserveEnded(ctx context.Context, run *results.Run) {
	stored, err := o.Archive.Run(ctx, run.ID)
	if err == nil && stored.Phase == results.PhaseDone {
		*run = stored
		return
	}
	run.Phase, run.Waits = results.PhaseTerminated, nil
	// This is for readers without Temporal, and the store may be read-only here.
	_ = o.Archive.MarkTerminated(ctx, run.ID)
}

// observeUnknown judges a run that no server at hand knows of.
func (o *Observer) observeUnknown(ctx context.Context, run *results.Run) {
	if run.Phase == results.PhaseTerminated || o.SharedStore && o.mayRunElsewhere(ctx, run.ID) {
		return
	}
	MarkInterrupted(run)
}

// mayRunElsewhere reports whether a worker that has spent on the run is alive, or any worker if none has spent.
func (o *Observer) mayRunElsewhere(ctx context.Context, id string) bool {
	alive, rosterErr := roster.Alive(ctx, o.Archive.Store)
	ledger, ledgerErr := o.ledger(ctx, id)
	if rosterErr != nil || ledgerErr != nil {
		return true
	}
	for _, line := range ledger {
		if slices.ContainsFunc(alive, func(worker roster.Worker) bool { return worker.Name == line.Worker }) {
			return true
		}
	}
	return len(ledger) == 0 && len(alive) > 0
}

// MarkInterrupted says that nothing is running a run, unless it was standing still anyway.
func MarkInterrupted(run *results.Run) {
	if run.Phase != results.PhasePaused && run.Phase != results.PhaseWaiting {
		run.Phase, run.Waits = results.PhaseInterrupted, nil
	}
}
