package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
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
func (s *supervisor) useStore(ctx workflow.Context, step storeStep, result any) error {
	ctx = bookkeeping(ctx, true, step.summary)
	if !s.stopped() {
		patient, cancel := workflow.WithCancel(workflow.WithWaitForCancellation(ctx, true))
		future := workflow.ExecuteActivity(patient, step.method, step.input(step.maxWait))
		await(ctx, func() bool { return future.IsReady() || s.stopped() })
		cancel()
		if err := future.Get(ctx, result); !interrupted(err) {
			return err
		}
	}
	return workflow.ExecuteActivity(ctx, step.method, step.input(waitAfterStop)).Get(ctx, result)
}

// prepare checks the run's inputs. Bad input fails the workflow, and a fault of the store waits for an operator.
func (s *supervisor) prepare(ctx workflow.Context, in Input) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for {
		if s.wasReset(ctx) {
			// So early, the run has no state to be out of date.
			s.execution, s.AfterReset, s.UseStoredPlan = recordedRunID(ctx), true, true
		}
		var info activities.RunInfo
		err := s.useStore(ctx, storeStep{method: activity.Prepare, summary: "Check the inputs", input: func(maxWait config.Duration) any {
			return activities.PrepareInput{
				Run: s.id, Kind: s.kind, Plan: in.Plan, Config: in.Config, Preset: in.Preset, Overrides: in.overrides(),
				MaxWait: maxWait, AfterReset: s.UseStoredPlan,
			}
		}}, &info)
		switch {
		case err == nil:
			s.Info, s.MayHaveOrphans = &info, info.Resumed || s.AfterReset
			s.beginCount(info, s.AfterReset)
			s.takeInstructions(info.Earlier)
			s.dropNeedlessRestart()
			return nil
		case failedAs(err, activities.FailureBadInput) || temporal.IsCanceledError(err):
			return ownFailure(err)
		case s.stopped():
			return temporal.NewNonRetryableApplicationError(
				"stopped before the run's inputs could be read: "+troubleOf("", err).Cause, activities.FailureBlocked, nil)
		}
		s.Troubles = []Trouble{troubleOf("prepare", err)}
		workflow.SetCurrentDetails(ctx, details(s.status(), nil, nil))
		for len(s.Troubles) > 0 && !s.stopped() && s.restart == nil && !s.wasReset(ctx) {
			s.changed = false
			await(ctx, func() bool { return s.changed })
		}
		if s.Troubles = nil; s.restart != nil {
			in, s.restart, s.UseStoredPlan = *s.restart, nil, false
		}
	}
}
