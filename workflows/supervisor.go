package workflows

import (
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// A run continues as new past either bound, once its jobs in progress have ended.
const (
	maxHistoryEvents = 2500
	maxHistoryBytes  = 8 << 20
)

// A workload decides what work a run needs. The supervisor does the rest: stored
// results, budgets, signals, restarts and publishing. A workload's methods must be
// deterministic, and what it remembers must be in state.
type workload interface {
	// outstanding lists the work that can be done now, and lists it again until it is accepted.
	outstanding() []plan.Work
	// accept takes a settled result. The work may have stopped being outstanding meanwhile.
	accept(plan.Work, activities.Outcome) error
	// reservedTrials is how many trials' worth of budget a job must leave for later work.
	reservedTrials(*job) int
	// onBudgetSpent is told of a job that cannot be paid for. It either makes the job no
	// longer outstanding, or returns a settled outcome to accept in its place.
	onBudgetSpent(*job) activities.Outcome
}

// state is what a run carries when it continues as new. See carriedFormat.
type state struct {
	Format int `json:"format"`
	// Info is nil until the run has been prepared.
	Info *activities.RunInfo `json:"info,omitempty"`
	// Tree is nil in a Measure.
	Tree *search.State `json:"tree,omitempty"`
	// WindingDown means that a budget has made the tree give up a job.
	WindingDown bool `json:"winding_down,omitempty"`
	// Measured holds the ids of the measurements that have settled.
	Measured []string `json:"measured,omitempty"`
	// Stages is used by the runs that have an adaptive attacker.
	Stages stageProgress `json:"stages,omitzero"`
	// Restoring means that the tree is being rebuilt from the jobs of an earlier start.
	Restoring bool `json:"restoring,omitempty"`
	// AfterReset means that the run has been reset since it was last given new limits.
	// UseStoredPlan asks Prepare for the limits that the run had reached before the reset.
	AfterReset    bool `json:"after_reset,omitempty"`
	UseStoredPlan bool `json:"use_stored_plan,omitempty"`
	// MayHaveOrphans means that evaluations of an earlier start may still be running.
	MayHaveOrphans bool `json:"may_have_orphans,omitempty"`
	// Halted is the reason for which no more work is to be done at all.
	Halted   string    `json:"halted,omitempty"`
	Troubles []Trouble `json:"troubles,omitempty"`
	Unserved []string  `json:"unserved,omitempty"`
	Notice   string    `json:"notice,omitempty"`
	// UnknownSkips holds those of the skipped ids that name no instance.
	UnknownSkips []string `json:"unknown_skips,omitempty"`
	instructions
	trialCounts
}

// supervisor is the loop that every parent workflow shares. Each of its parts has a
// file: scheduling.go, slots.go, controls.go, budget.go and progress.go.
type supervisor struct {
	state
	id   string
	kind results.Kind
	// execution is the id of the workflow run that the state belongs to. See wasReset.
	execution string
	// changed wakes the loop.
	changed bool

	scheduler
	controls
	spending
	publisher publisher
}

// mode says what the loop may do next. An operator sees it as a results.Phase.
type mode int

const (
	// modeWorking starts the outstanding jobs.
	modeWorking mode = iota
	// modeRestoring takes results from the store only. It pays for nothing and publishes
	// nothing, and puts off a pause or a stop, so that a smaller tree never replaces the stored one.
	modeRestoring
	// modePaused and modeBlocked drain the jobs, and wait for an operator.
	modePaused
	modeBlocked
	// modeRestarting drains the jobs, and then starts again from the store.
	modeRestarting
	// modeContinuing lets the jobs finish, and then continues as new.
	modeContinuing
)

func (s *supervisor) mode(ctx workflow.Context) mode {
	switch {
	case s.restart != nil:
		return modeRestarting
	case slices.ContainsFunc(s.troubles(), Trouble.blocksAllJobs):
		return modeBlocked
	case s.Paused && !s.Restoring:
		return modePaused
	case s.mustContinue(ctx):
		return modeContinuing
	case s.Restoring:
		return modeRestoring
	default:
		return modeWorking
	}
}

// start returns a supervisor that listens to its operator, with its inputs checked.
func start(ctx workflow.Context, kind results.Kind, in Input) (*supervisor, error) {
	recordMarker(ctx)
	if in.problem != nil {
		return nil, temporal.NewNonRetryableApplicationError(in.problem.Error(), activities.FailureBadInput, nil)
	}
	refuseOtherFormat(in.Continued)
	carried, err := packed.Value[state](in.Continued).Unpack()
	if err != nil {
		return nil, err
	}
	if len(in.Continued) == 0 {
		carried.RequestedPlan = in.Plan
	}
	s := &supervisor{state: carried, id: workflow.GetInfo(ctx).WorkflowExecution.ID, kind: kind}
	s.clock.chargedAt = workflow.Now(ctx)
	s.execution = workflow.GetInfo(ctx).OriginalRunID
	if err := s.listen(ctx); err != nil || s.Info != nil {
		return s, err
	}
	return s, s.prepare(ctx, in)
}

// run does the work of each workload in turn. Each time that something changes, it
// starts whatever is outstanding, until nothing is.
func (s *supervisor) run(ctx workflow.Context, workloads ...workload) (Status, error) {
	s.workloads = workloads
	// Cancelling the workflow is taken as a stop, so it must not cancel the work.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	s.watch(ctx)
	s.wakeToChargeTime(ctx)
	s.checkSkips(ctx)
	s.awaitOrphans(ctx)
	for {
		s.changed = false
		if s.wasReset(ctx) {
			return Status{}, s.restartAfterReset(ctx)
		}
		s.chargeTime(ctx)
		s.finishRestoring()
		source, outstanding := s.nextWork()
		s.schedule(ctx, source, outstanding)
		s.lendSlots(ctx)
		s.clock.running = len(s.jobs) > 0
		s.showProgress(ctx)

		finished := len(outstanding) == 0 && s.publisher.trouble == nil
		leaving := finished || s.restart != nil || s.mustContinue(ctx)
		if leaving && len(s.jobs) == 0 && !s.publisher.busy && !s.handleSignals(ctx) {
			if finished && s.restart == nil {
				return s.status(), nil
			}
			return Status{}, s.continueAsNew(ctx)
		}
		await(ctx, func() bool { return s.changed })
	}
}

// ref is what each activity is told of the run.
func (s *supervisor) ref() activities.Ref {
	ref := s.Info.Ref
	ref.SpendLimit, ref.Execution = s.Info.Account.Limit, s.execution
	return ref
}

// halt ends the run with what it has.
func (s *supervisor) halt(reason string) {
	if !s.stopped() {
		s.Halted = reason
	}
	s.applyHalt()
}

func (s *supervisor) stopped() bool { return s.Halted == results.StopOperator }

// applyHalt stops the tree of a halted run, once there is a whole tree to stop.
func (s *supervisor) applyHalt() {
	if s.Halted != "" && s.Tree != nil && !s.Restoring {
		s.Tree.Stop(s.Halted)
	}
}

// mustContinue reports whether further work needs a new run of the workflow.
func (s *supervisor) mustContinue(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > maxHistoryEvents || info.GetCurrentHistorySize() > maxHistoryBytes
}

// continueAsNew carries all the state on, or restarts the run.
func (s *supervisor) continueAsNew(ctx workflow.Context) error {
	if s.restart != nil {
		return continueAs(ctx, *s.restart, s.restartState())
	}
	return continueAs(ctx, Input{Plan: s.Info.Plan}, s.state)
}

// restartState holds only the operator's instructions. The tree is then restored from
// the store, under the new limits and at no cost.
func (s *supervisor) restartState() state {
	return state{instructions: s.instructions, trialCounts: trialCounts{RunBefore: s.trials().Run}}
}

func continueAs(ctx workflow.Context, next Input, carried state) error {
	carried.Format = carriedFormat
	var err error
	if next.Continued, err = packed.Pack(carried); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, next)
}

// await is workflow.Await on a context that is never cancelled, where it cannot fail.
func await(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }
