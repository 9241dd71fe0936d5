package main

import (
	"context"
	"errors"
	"time"

	"guardsmith/internal/control/live"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

const (
	pollInterval = 500 * time.Millisecond
	// publishGrace is how long to wait for a blocked run to store its results. If the
	// store is what failed, it never will.
	publishGrace = 15 * time.Second
)

var errServerLost = errors.New("the process that hosted Temporal has gone")

// follow shows a run's progress until it ends or, with untilBlocked, waits for an operator.
func (a *app) follow(
	ctx context.Context, session *session, archive results.Archive, id string, untilBlocked bool,
) (workflows.Status, error) {
	run := operator.Run{Client: session.Client, ID: id}
	observer := &operator.Observer{Client: session.Client, Archive: archive}
	display := live.New(a.stderr, a.getenv)
	defer display.Clear()
	var waitingSince time.Time
	for {
		if session.Lost() {
			return workflows.Status{}, errServerLost
		}
		view, err := observer.View(ctx, id)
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
			display.Note("waiting: no worker of the control pool answers; start `guardsmith worker` or `serve`")
		case err != nil:
			display.Note("waiting: Temporal does not answer")
		case view.Phase == results.PhaseWaiting && untilBlocked:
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
		case <-time.After(pollInterval):
		}
	}
}
