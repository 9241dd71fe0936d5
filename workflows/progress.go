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
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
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
func (s *supervisor) showProgress(ctx workflow.Context) {
	status := s.status()
	var nodes []search.Node
	if s.Tree != nil {
		nodes = s.Tree.Nodes()
	}
	var waits []string
	if len(s.jobs) > 0 {
		waits = s.publisher.watched.Waits
	}
	// The UI cannot ask the children for their trials, as the status command does.
	shown := status
	shown.Trials.Run = status.Tally.Trials(status.Paid.Trials).Run
	workflow.SetCurrentDetails(ctx, details(shown, nodes, waits))

	reached := milestone{
		phase: status.Phase, idle: len(s.jobs) == 0, round: status.Round, measured: len(s.Measured),
		nodes: status.Nodes, budget: status.Budget,
	}
	if status.Best != nil {
		reached.best = status.Best.Node
	}
	waits = s.waits()
	reached.waits = strings.Join(slices.Concat(waits, s.failedJobs()), "\n")
	instructions := s.storedInstructions()
	reached.instructions, reached.timeStep = fmt.Sprint(instructions), timeStep(status.Elapsed.Std())
	if s.Restoring || s.publisher.busy || s.publisher.trouble != nil || reached == s.publisher.last {
		return
	}
	s.index(ctx, status)
	s.publisher.last, s.publisher.busy, s.publisher.retried = reached, true, false
	in := activities.PublishInput{
		Ref: s.ref(), Phase: status.Phase, StopReason: status.StopReason, Elapsed: status.Elapsed,
		Budget: status.Budget, Best: reached.best, Measuring: s.measuring(), Trials: status.Trials,
		Round: status.Round, MaxRounds: status.MaxRounds, AfterReset: s.AfterReset, TrialsBefore: s.TrialsBefore,
		Waits: append(waits, Advice(s.id, s.Troubles)...), Instructions: instructions,
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		err := s.publish(ctx, in, nodes)
		if err != nil && s.stopped() {
			s.Notice = "the results are not published, and starting the run again publishes them: " + troubleOf("", err).Cause
		} else if err != nil {
			s.publisher.trouble = new(troubleOf("publish", err))
			if s.publisher.retried {
				s.publisher.retry()
			}
		}
		s.publisher.failed, s.publisher.busy, s.changed = err != nil, false, true
	})
}

func (s *supervisor) publish(ctx workflow.Context, in activities.PublishInput, nodes []search.Node) (err error) {
	if in.Nodes, err = packed.Pack(nodes); err != nil {
		return err
	}
	var paid results.Paid
	err = s.useStore(ctx, storeStep{activity.Publish, "Publish the results", in.MaxWait, func(maxWait config.Duration) any {
		in.MaxWait = maxWait
		return in
	}}, &paid)
	s.notePaid(paid)
	if err == nil && in.Phase == results.PhaseDone {
		// An earlier reading may hold estimates that have since been replaced.
		s.Info.Account.Paid = paid
	}
	return err
}

// troubles leaves out a failed Publish where a job has failed too, most likely of the same cause.
func (s *supervisor) troubles() []Trouble {
	if s.publisher.trouble != nil && !slices.ContainsFunc(s.Troubles, Trouble.blocksAllJobs) {
		return append([]Trouble{*s.publisher.trouble}, s.Troubles...)
	}
	return s.Troubles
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
func (s *supervisor) waits() []string {
	var waits []string
	if len(s.jobs) > 0 {
		waits = slices.Clone(s.publisher.watched.Waits)
		for _, queue := range s.Unserved {
			waits = append(waits, "no worker serves "+queue)
		}
	}
	return waits
}

func (s *supervisor) failedJobs() (failed []string) {
	for _, trouble := range s.Troubles[:min(len(s.Troubles), maxShownTroubles)] {
		failed = append(failed, trouble.Job+" failed: "+trouble.Cause)
	}
	return failed
}

// spent is the latest reading of the ledger, with the attempts in progress as last seen.
func (s *supervisor) spent() results.Paid {
	paid, watched := s.Info.Account.Paid, s.publisher.watched.Spent
	if len(s.jobs) > 0 && watched.Tokens.Total() > paid.Tokens.Total() {
		return watched
	}
	return paid
}

// watch keeps the news of missing workers, waits and spend current, for
// as long as this run of the workflow lasts.
func (s *supervisor) watch(ctx workflow.Context) {
	var queues []string
	for _, pool := range s.Info.Pools {
		queues = append(queues, queueOf(ctx, pool))
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			// Each report adds to the history, so they come less often as it grows.
			reportAfter := 5*time.Second + time.Duration(workflow.GetInfo(ctx).GetCurrentHistoryLength())*50*time.Millisecond
			last := s.publisher.watched
			in := activities.WatchInput{
				Queues: queues, Unserved: s.Unserved, Ref: s.ref(), Spent: last.Spent, Waits: last.Waits, ReportAfter: config.Duration(reportAfter),
			}
			var seen activities.WatchResult
			if workflow.ExecuteActivity(bookkeeping(ctx, s.Info.Simulated, "Watch the workers and the spend"), activity.WatchPools, in).Get(ctx, &seen) != nil {
				return
			}
			s.Unserved, s.publisher.watched, s.changed = seen.Unserved, seen, true
			if s.wasReset(ctx) {
				return
			}
		}
	})
}

func (s *supervisor) index(ctx workflow.Context, status Status) {
	now := indexedStatus{phase: status.Phase, asr: -1, tokens: status.Tokens, nodes: status.Nodes}
	if status.Best != nil && status.Best.ASR != nil {
		now.asr = *status.Best.ASR
	}
	if !s.Info.Indexed || now == s.publisher.indexed {
		return
	}
	s.publisher.indexed = now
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
		workflow.GetLogger(ctx).Warn("the search attributes were not set", "search", s.id, "cause", err)
	}
}

// measuring lists the run's measurements, finished or not.
func (s *supervisor) measuring() []plan.Work {
	var work []plan.Work
	for _, source := range s.workloads {
		if m, ok := source.(measurements); ok {
			work = append(work, m.all()...)
		}
	}
	return work
}
