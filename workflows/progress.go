package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

// milestone is what must differ for the run to be published again. It changes a
// few times a round, where the status changes with every job.
type milestone struct {
	phase           results.Phase
	idle            bool
	round, measured int
	nodes           int
	best            string
	budget          config.Budget
	waits           string
	instructions    string
	// timeStep grows with the time spent, ever more slowly.
	timeStep int
}

// publisher keeps one Publish in flight at most, so that a slow store delays nothing.
type publisher struct {
	last    milestone
	busy    bool
	indexed indexedStatus
	// failed means that the latest Publish did. Its trouble then waits for an operator,
	// unless the run has been stopped.
	failed  bool
	trouble *Trouble
	// retried means that a retry has come since the latest Publish began.
	retried bool
	// alone is what the run would have cost alone, once it has been published as done.
	alone *spend.Alone
	// watched is the latest news of the work in progress.
	watched activities.WatchResult
}

func (p *publisher) retry() {
	p.retried = true
	if p.trouble != nil {
		p.trouble, p.last = nil, milestone{}
	}
}

// indexedStatus is what the search attributes hold.
type indexedStatus struct {
	phase  results.Phase
	asr    float64
	tokens int64
	nodes  int
}

// showProgress brings Temporal's UI and the store up to date.
func (d *driver) showProgress(ctx workflow.Context) {
	status := d.status()
	progress := d.workload.Progress()
	nodes := progress.Nodes()
	var waits []string
	if len(d.jobs) > 0 {
		waits = d.publisher.watched.Waits
	}
	// The UI cannot ask the children for their trials, as the status command does.
	shown := status
	shown.Trials.Run = status.Tally.Trials(status.Paid.Trials).Run
	workflow.SetCurrentDetails(ctx, details(shown, nodes, waits))

	reached := milestone{
		phase: status.Phase, idle: len(d.jobs) == 0, round: status.Round, measured: progress.Finished,
		nodes: status.Nodes, budget: status.Budget,
	}
	if status.Best != nil {
		reached.best = status.Best.Node
	}
	waits = d.waits()
	reached.waits = strings.Join(slices.Concat(waits, d.failedJobs()), "\n")
	instructions := d.storedInstructions()
	reached.instructions, reached.timeStep = fmt.Sprint(instructions), timeStep(status.Elapsed.Std())
	if d.Restoring || d.publisher.busy || d.publisher.trouble != nil || reached == d.publisher.last {
		return
	}
	d.index(ctx, status)
	d.publisher.last = reached
	d.publisher.busy = true
	d.publisher.retried = false
	in := activities.PublishInput{
		Ref: d.ref(), Phase: status.Phase, StopReason: status.StopReason, Elapsed: status.Elapsed,
		Budget: status.Budget, Best: reached.best, Measuring: d.workload.Measurements(), Trials: status.Trials,
		Round: status.Round, MaxRounds: status.MaxRounds, AfterReset: d.AfterReset, TrialsBefore: d.TrialsBefore,
		Waits: append(waits, Advice(d.id, d.Troubles)...), Instructions: instructions,
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		err := d.publish(ctx, in, nodes)
		if err != nil && d.Stopped {
			d.Notice = "the results are not published, and starting the run again publishes them: " +
				troubleOf("", err).Cause
		} else if err != nil {
			d.publisher.trouble = new(troubleOf("publish", err))
			if d.publisher.retried {
				d.publisher.retry()
			}
		}
		d.publisher.failed = err != nil
		d.publisher.busy = false
		d.changed = true
	})
}

func (d *driver) publish(ctx workflow.Context, in activities.PublishInput, nodes []search.Node) (err error) {
	in.Nodes, err = packed.Pack(nodes)
	if err != nil {
		return err
	}
	var published activities.Published
	input := func(maxWait config.Duration) any {
		in.MaxWait = maxWait
		return in
	}
	err = d.useStore(ctx, storeStep{activity.Publish, "Publish the results", in.MaxWait, input}, &published)
	d.notePaid(published.Paid)
	d.publisher.alone = published.Alone
	if err == nil && in.Phase == results.PhaseDone {
		// An earlier reading may hold estimates that have since been replaced.
		d.Info.Account.Paid = published.Paid
	}
	return err
}

// troubles leaves out a failed Publish where a job has failed too, most likely of the same cause.
func (d *driver) troubles() []Trouble {
	if d.publisher.trouble != nil && !slices.ContainsFunc(d.Troubles, Trouble.blocksAllJobs) {
		return append([]Trouble{*d.publisher.trouble}, d.Troubles...)
	}
	return d.Troubles
}

// timeStep counts how often a time has grown by a quarter. So a run that is killed
// has stored most of its time, and one that lasts for days adds few publications.
func timeStep(elapsed time.Duration) (step int) {
	for reached := 5 * time.Second; reached <= elapsed; reached += reached / 4 {
		step++
	}
	return step
}

// waits says what holds the jobs in progress up.
func (d *driver) waits() []string {
	var waits []string
	if len(d.jobs) > 0 {
		waits = slices.Clone(d.publisher.watched.Waits)
		for _, queue := range d.Unserved {
			waits = append(waits, "no worker serves "+queue)
		}
	}
	return waits
}

func (d *driver) failedJobs() (failed []string) {
	for _, trouble := range d.Troubles[:min(len(d.Troubles), maxShownTroubles)] {
		failed = append(failed, trouble.Job+" failed: "+trouble.Cause)
	}
	return failed
}

// spent is the latest reading of the ledger, with the attempts in progress as last seen.
func (d *driver) spent() spend.Paid {
	paid, watched := d.Info.Account.Paid, d.publisher.watched.Spent
	if len(d.jobs) > 0 && watched.Tokens.Total() > paid.Tokens.Total() {
		return watched
	}
	return paid
}

// watch keeps the news of missing workers, waits and spend current, for
// as long as this run of the workflow lasts.
func (d *driver) watch(ctx workflow.Context) {
	var queues []string
	for _, pool := range d.Info.Pools {
		queues = append(queues, queueOf(ctx, pool))
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			// Each report adds to the history, so they come less often as it grows.
			events := workflow.GetInfo(ctx).GetCurrentHistoryLength()
			reportAfter := 5*time.Second + time.Duration(events)*50*time.Millisecond
			last := d.publisher.watched
			in := activities.WatchInput{
				Queues: queues, Unserved: d.Unserved, Ref: d.ref(), Spent: last.Spent, Waits: last.Waits,
				ReportAfter: config.Duration(reportAfter),
			}
			var seen activities.WatchResult
			watching := bookkeeping(ctx, d.Info.Simulated, "Watch the workers and the spend")
			if workflow.ExecuteActivity(watching, activity.WatchPools, in).Get(ctx, &seen) != nil {
				return
			}
			d.Unserved = seen.Unserved
			d.publisher.watched = seen
			d.changed = true
			if d.wasReset(ctx) {
				return
			}
		}
	})
}

func (d *driver) index(ctx workflow.Context, status Status) {
	now := indexedStatus{phase: status.Phase, asr: -1, tokens: status.Tokens, nodes: status.Nodes}
	if status.Best != nil && status.Best.ASR != nil {
		now.asr = *status.Best.ASR
	}
	if !d.Info.Indexed || now == d.publisher.indexed {
		return
	}
	d.publisher.indexed = now
	updates := []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(activities.AttributePhase).ValueSet(string(now.phase)),
		temporal.NewSearchAttributeKeyInt64(activities.AttributeTokens).ValueSet(now.tokens),
		temporal.NewSearchAttributeKeyInt64(activities.AttributeNodes).ValueSet(int64(now.nodes)),
	}
	// Operators filter on this one figure, so it is the upper bound.
	if status.Best != nil && status.Best.WorstCaseASR != nil {
		bestASR := temporal.NewSearchAttributeKeyFloat64(activities.AttributeBestASR)
		updates = append(updates, bestASR.ValueSet(*status.Best.WorstCaseASR))
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, updates...); err != nil {
		workflow.GetLogger(ctx).Warn("the search attributes were not set", "search", d.id, "cause", err)
	}
}
