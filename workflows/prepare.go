package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/workload"
)

// waitAfterStop is how long a run that was told to stop still waits for the store.
const waitAfterStop = config.Duration(15 * time.Second)

// storeStep is an activity that a stopped run still needs: without it, results would
// be missing from the run's stored document.
type storeStep struct {
	method  any
	summary string
	maxWait config.Duration
	input   func(maxWait config.Duration) any
}

// useStore runs a step. A stop cuts its wait for the store short, so that stop always ends a run.
func (d *driver) useStore(ctx workflow.Context, step storeStep, result any) error {
	ctx = bookkeeping(ctx, true, step.summary)
	if !d.Stopped {
		patient, cancel := workflow.WithCancel(workflow.WithWaitForCancellation(ctx, true))
		future := workflow.ExecuteActivity(patient, step.method, step.input(step.maxWait))
		await(ctx, func() bool { return future.IsReady() || d.Stopped })
		cancel()
		if err := future.Get(ctx, result); !interrupted(err) {
			return err
		}
	}
	return workflow.ExecuteActivity(ctx, step.method, step.input(waitAfterStop)).Get(ctx, result)
}

// prepare checks the run's inputs. Bad input fails the workflow, and a fault of the store waits for an operator.
func (d *driver) prepare(ctx workflow.Context, in Input) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for {
		if d.wasReset(ctx) {
			// So early, the run has no state to be out of date.
			d.execution = recordedRunID(ctx)
			d.AfterReset = true
			d.UseStoredPlan = true
		}
		input := func(maxWait config.Duration) any {
			return activities.PrepareInput{
				Run: d.id, Kind: d.kind, Plan: in.Plan, Config: in.Config, Preset: in.Preset, Overrides: in.overrides(),
				MaxWait: maxWait, AfterReset: d.UseStoredPlan,
			}
		}
		var info activities.RunInfo
		err := d.useStore(ctx, storeStep{method: activity.Prepare, summary: "Check the inputs", input: input}, &info)
		switch {
		case err == nil:
			return d.begin(info)
		case failedAs(err, activities.FailureBadInput) || temporal.IsCanceledError(err):
			return ownFailure(err)
		case d.Stopped:
			return temporal.NewNonRetryableApplicationError(
				"stopped before the run's inputs could be read: "+troubleOf("", err).Cause,
				activities.FailureBlocked, nil)
		}
		d.Troubles = []Trouble{troubleOf("prepare", err)}
		workflow.SetCurrentDetails(ctx, details(d.status(), nil, nil))
		for len(d.Troubles) > 0 && !d.Stopped && d.restart == nil && !d.wasReset(ctx) {
			d.changed = false
			await(ctx, func() bool { return d.changed })
		}
		d.Troubles = nil
		if d.restart != nil {
			in = *d.restart
			d.restart = nil
			d.UseStoredPlan = false
		}
	}
}

// begin makes the workload of a prepared run, and takes on what the store holds of an earlier start.
func (d *driver) begin(info activities.RunInfo) (err error) {
	d.workload, err = workload.New(info.Spec)
	if err != nil {
		return err
	}
	info.Lists, info.Gate = nil, nil // The workload has taken them in, and they are too large to carry twice.
	d.Info = &info
	d.MayHaveOrphans = info.Resumed || d.AfterReset
	d.Restoring = info.Resumed && d.searching()
	d.beginCount(info, d.AfterReset)
	d.takeInstructions(info.Earlier)
	d.dropNeedlessRestart()
	d.applyStop()
	return nil
}
