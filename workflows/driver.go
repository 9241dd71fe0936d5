// Package workflows holds Guardsmith's deterministic code. One driver runs the jobs that any
// workload asks for, and its child Evaluate fans trials and verdicts out as activities.
package workflows

import (
	"encoding/json"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
)

// A run continues as new past either bound, once its jobs in progress have ended.
const (
	maxHistoryEvents = 2500
	maxHistoryBytes  = 8 << 20
)

// state is what a run carries when it continues as new. See carriedFormat.
type state struct {
	Format int `json:"format"`
	// Info is nil until the run has been prepared.
	Info *activities.RunInfo `json:"info,omitempty"`
	// Workload is the JSON of the workload, as it was when the state was last carried.
	Workload json.RawMessage `json:"workload,omitempty"`
	// Restoring means that the tree is being rebuilt from the jobs of an earlier start.
	Restoring bool `json:"restoring,omitempty"`
	// AfterReset means that the run has been reset since it was last given new limits.
	// UseStoredPlan asks Prepare for the limits that the run had reached before the reset.
	AfterReset    bool `json:"after_reset,omitempty"`
	UseStoredPlan bool `json:"use_stored_plan,omitempty"`
	// MayHaveOrphans means that evaluations of an earlier start may still be running.
	MayHaveOrphans bool `json:"may_have_orphans,omitempty"`
	// Stopped means that an operator has ended the run.
	Stopped  bool      `json:"stopped,omitempty"`
	Troubles []Trouble `json:"troubles,omitempty"`
	Unserved []string  `json:"unserved,omitempty"`
	Notice   string    `json:"notice,omitempty"`
	// UnknownSkips holds those of the skipped ids that name no instance.
	UnknownSkips []string `json:"unknown_skips,omitempty"`
	instructions
	trialCounts
}

// driver runs a workload on Temporal. The workload decides which jobs are needed, and the driver
// does the rest: stored results, budgets, signals, restarts and publishing. Each of its parts has
// a file: scheduling.go, slots.go, controls.go, raise.go, budget.go and progress.go.
type driver struct {
	state
	id   string
	kind results.Kind
	// workload is nil until the run has been prepared.
	workload workload.Workload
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

func (d *driver) mode(ctx workflow.Context) mode {
	switch {
	case d.restart != nil:
		return modeRestarting
	case slices.ContainsFunc(d.troubles(), Trouble.blocksAllJobs):
		return modeBlocked
	case d.Paused && !d.Restoring:
		return modePaused
	case d.mustContinue(ctx):
		return modeContinuing
	case d.Restoring:
		return modeRestoring
	default:
		return modeWorking
	}
}

// workflowOf returns the workflow of a kind of run. It returns its last status, and the results are in the store.
func workflowOf(kind results.Kind) func(workflow.Context, Input) (Status, error) {
	return func(ctx workflow.Context, in Input) (Status, error) {
		recordMarker(ctx)
		d, err := start(ctx, kind, in)
		if err != nil {
			return Status{}, err
		}
		return d.run(ctx)
	}
}

// start returns a driver that listens to its operator, with its inputs checked.
func start(ctx workflow.Context, kind results.Kind, in Input) (*driver, error) {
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
	d := &driver{state: carried, id: workflow.GetInfo(ctx).WorkflowExecution.ID, kind: kind}
	d.clock.chargedAt = workflow.Now(ctx)
	d.execution = workflow.GetInfo(ctx).OriginalRunID
	if d.Info != nil {
		d.workload, err = workload.Unmarshal(kind, carried.Workload)
		if err != nil {
			return nil, err
		}
	}
	if err := d.listen(ctx); err != nil || d.Info != nil {
		return d, err
	}
	return d, d.prepare(ctx, in)
}

// run starts the jobs that the workload asks for, each time that something changes, until it asks for none.
func (d *driver) run(ctx workflow.Context) (Status, error) {
	// Cancelling the workflow is taken as a stop, so it must not cancel the work.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	d.watch(ctx)
	d.wakeToChargeTime(ctx)
	d.checkSkips(ctx)
	d.awaitOrphans(ctx)
	for {
		d.changed = false
		if d.wasReset(ctx) {
			return Status{}, d.restartAfterReset(ctx)
		}
		d.chargeTime(ctx)
		d.finishRestoring()
		outstanding := d.workload.Ask()
		d.schedule(ctx, outstanding)
		d.lendSlots(ctx)
		d.clock.running = len(d.jobs) > 0
		d.showProgress(ctx)

		finished := len(outstanding) == 0 && d.publisher.trouble == nil
		leaving := finished || d.restart != nil || d.mustContinue(ctx)
		if leaving && len(d.jobs) == 0 && !d.publisher.busy && !d.handleSignals(ctx) {
			if finished && d.restart == nil {
				return d.status(), nil
			}
			return Status{}, d.continueAsNew(ctx)
		}
		await(ctx, func() bool { return d.changed })
	}
}

// ref is what each activity is told of the run.
func (d *driver) ref() activities.Ref {
	ref := d.Info.Ref
	ref.SpendLimit = d.Info.Account.Limit
	ref.Execution = d.execution
	return ref
}

// applyStop passes an operator's stop on to the workload, once that has a whole tree to stop.
func (d *driver) applyStop() {
	if d.Stopped && d.workload != nil && !d.Restoring {
		d.workload.Stop(results.StopOperator)
	}
}

func (d *driver) searching() bool { return d.workload.Progress().Searching() }

// mustContinue reports whether further work needs a new run of the workflow.
func (d *driver) mustContinue(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > maxHistoryEvents || info.GetCurrentHistorySize() > maxHistoryBytes
}

// continueAsNew carries all the state on, or restarts the run.
func (d *driver) continueAsNew(ctx workflow.Context) error {
	if d.restart != nil {
		return continueAs(ctx, *d.restart, d.restartState())
	}
	var err error
	d.Workload, err = json.Marshal(d.workload)
	if err != nil {
		return err
	}
	return continueAs(ctx, Input{Plan: d.Info.Plan}, d.state)
}

// restartState holds only the operator's instructions. The tree is then restored from
// the store, under the new limits and at no cost.
func (d *driver) restartState() state {
	return state{instructions: d.instructions, trialCounts: trialCounts{RunBefore: d.trials().Run}}
}

func continueAs(ctx workflow.Context, next Input, carried state) error {
	carried.Format = carriedFormat
	var err error
	next.Continued, err = packed.Pack(carried)
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, next)
}

// await is workflow.Await on a context that is never cancelled, where it cannot fail.
func await(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }
