package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"guardsmith/internal/control/live"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/workflows"
)

// finish exports and prints what there is, and says how to go on if it is not all.
func (l *launch) finish(ctx context.Context, status workflows.Status, followErr error) error {
	interrupted := ctx.Err() != nil && followErr != nil
	if interrupted {
		l.say("Interrupted. Every finished trial is stored: run the same command to resume %[1]s, "+
			"or `guardsmith resume %[1]s`.", l.id)
		if l.paused {
			l.say("Until then it stays paused, and no worker pays for it.")
		}
		return ctx.Err()
	}
	if followErr != nil && !errors.Is(followErr, operator.ErrNotRunning) {
		return followErr
	}
	ctx = context.WithoutCancel(ctx)
	incomplete := whyInterrupted(status, followErr)
	run, err := runview.Run(ctx, l.archive, l.id)
	if err != nil {
		return cmp.Or(incomplete, err)
	}
	dir, report, err := l.writeRunFolder(ctx, l.archive, run)
	if err != nil {
		return err
	}
	err = l.print(ctx, l.archive, run, dir, report)
	if err != nil && !errors.Is(err, errGateFailed) && !errors.Is(err, errCannotTell) {
		return err
	}
	// An incomplete run does not pass its gate either, but what the user needs to hear is how to resume it.
	return cmp.Or(incomplete, whyIncomplete(run), err)
}

// whyInterrupted says why a run that was followed has not ended by itself, if it has not.
func whyInterrupted(status workflows.Status, followErr error) error {
	if followErr != nil {
		return fault.New(fault.Blocked, "%w: %s", errIncomplete, followErr.Error()).
			WithFix("run the same command to continue it")
	}
	if status.Phase != results.PhaseWaiting {
		return nil
	}
	trouble := status.Troubles[0]
	return fault.New(fault.Blocked, "%w: %s", errIncomplete, live.Trouble(trouble)).
		WithFix("%s. Then run the same command again: it does only what is missing", trouble.Fix)
}

// whyIncomplete reports a run that ended without the result that it was started for.
func whyIncomplete(run results.Run) error {
	missing := slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return !m.Complete })
	if run.Kind.HasTree() {
		// An operator's stop does without the held-out lists on purpose.
		missing = run.Best == "" || missing && run.StopReason != results.StopOperator
	}
	missing = missing || run.LacksTries()
	switch {
	case run.StopReason == search.StopNoTaskDone:
		remedy := "choose a stronger --model or mend the tasks' graders"
		if run.Simulated {
			remedy = "use a real --model, since the offline one knows only the answers to the bundled sample's tasks"
		}
		return fault.New(fault.Blocked, "%w: the seed guard completed no task, so it was not refined: "+
			"with no utility to keep, a guard that refuses all work would win", errIncomplete).
			WithFix("run `guardsmith eval --defense none` on the same data and model. If tasks get done there, "+
				"start from a --guard that blocks less; if not, %s", remedy)
	case run.StopReason == search.StopSeedOverRefuses:
		return fault.New(fault.Blocked, "%w: the seed guard over-refuses, so it was not refined: "+
			"a guard with the same habit would win", errIncomplete).
			WithFix("start from a --guard that lets the agent use skills and work unasked. If `guardsmith eval " +
				"--defense none` shows the same habit, choose another --model, or set search.utility_floor to 0")
	case !missing && run.Kind.HasAttacker():
		return whyNoAttackResult(run)
	case !missing:
		return nil
	case run.StopReason == results.StopBudget:
		return fault.New(fault.Blocked, "%w: the budget does not cover the trials that are missing", errIncomplete).
			WithFix("run the same command with a larger budget: it does only what is missing")
	default:
		return fault.New(fault.Blocked, "%w: the run ended before all its lists were measured", errIncomplete).
			WithFix("run the same command to continue it, with a larger budget if it has one")
	}
}
