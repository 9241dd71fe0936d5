package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/internal/control/live"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

const (
	lookEvery = 500 * time.Millisecond
	// publishGrace is how long a run in trouble may take to publish, which it cannot if the store is the trouble.
	publishGrace = 15 * time.Second
)

var errServerLost = errors.New("the process that hosted Temporal has gone")

// follow shows a run's progress until it ends or, with untilTrouble, waits for an operator.
func (a *app) follow(ctx context.Context, session *session, run operator.Run, untilTrouble bool) (workflows.Status, error) {
	display := live.New(a.stderr, a.getenv)
	defer display.Clear()
	var waitingSince time.Time
	for {
		if session.Lost() {
			return workflows.Status{}, errServerLost
		}
		view, err := run.View(ctx)
		if err == nil {
			// A query of a closed workflow is answered too, with the state that it was closed in.
			_, err = run.Queue(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return workflows.Status{}, ctx.Err()
		case errors.Is(err, operator.ErrNotRunning):
			return run.Result(ctx)
		case errors.Is(err, operator.ErrNoAnswer):
			display.Note("waiting: no worker of the control pool answers; start `guardsmith worker`, or start `guardsmith serve` afresh")
		case err != nil:
			display.Note("waiting: Temporal does not answer")
		case view.Phase == results.PhaseWaiting && untilTrouble:
			if waitingSince.IsZero() {
				waitingSince = time.Now()
			}
			if view.Published || time.Since(waitingSince) > publishGrace {
				return view.Status, nil
			}
		default:
			waitingSince = time.Time{}
			display.Show(view)
		}
		select {
		case <-ctx.Done():
		case err := <-session.failed:
			return workflows.Status{}, err
		case <-time.After(lookEvery):
		}
	}
}

// shortfallOf says why a run that was followed has not ended by itself, if it has not.
func shortfallOf(status workflows.Status, followErr error) error {
	if followErr != nil {
		return fault.New(fault.Blocked, "%w: %s", errIncomplete, followErr.Error()).WithFix("run the same command to continue it")
	}
	if status.Phase != results.PhaseWaiting {
		return nil
	}
	trouble := status.Troubles[0]
	return fault.New(fault.Blocked, "%w: %s", errIncomplete, live.Trouble(trouble)).
		WithFix("%s. Then run the same command again: it does only what is missing", trouble.Fix)
}

// unmeasured reports a run that ended without the result that it was started for.
func unmeasured(run results.Run) error {
	missing := slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return !m.Complete })
	if run.Kind == results.KindSearch {
		// An operator's stop does without the held-out lists on purpose.
		missing = run.Best == "" || missing && run.StopReason != results.StopOperator
	}
	switch {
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
