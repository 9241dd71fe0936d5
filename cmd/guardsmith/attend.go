package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"guardsmith/internal/control/foreground"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/workflows"
)

// pauseTimeout bounds the sending of an interrupted command's pause, and then the wait for it to be stored.
const pauseTimeout = 10 * time.Second

// ownQueue is the task queue of a run that one command runs alone.
func ownQueue(shared, id string) string { return shared + "." + id }

func isOwnQueue(queue, id string) bool { return strings.HasSuffix(queue, ownQueue("", id)) }

// foregroundRuns lies beside Temporal's database, since it means nothing without the workflows.
func (a *app) foregroundRuns() foreground.Runs {
	return foreground.Runs{Dir: filepath.Join(a.workspace(), "temporal", "foreground")}
}

// askToGoOn records that the user wants a run to go on, even if its command has gone.
func (a *app) askToGoOn(id string) error {
	_, err := a.foregroundRuns().HandOver(id, func() error { return nil })
	return err
}

// startAndWait starts the run and, unless it is detached, stays until it ends or needs an operator.
func (l *launch) startAndWait(ctx context.Context) (status workflows.Status, err error) {
	if !l.runsWorkers() {
		if err := l.askToGoOn(l.id); err != nil {
			return status, err
		}
	} else {
		attendance, attendErr := l.foregroundRuns().Attend(l.id)
		if attendErr != nil {
			return status, attendErr
		}
		// Without the mark, serve pauses the run, which is safe.
		defer func() { _ = attendance.Leave(err == nil || errors.Is(err, operator.ErrNotRunning) || l.paused) }()
	}
	status, err = l.startAndFollow(ctx, true)
	for errors.Is(err, errServerLost) {
		status, err = l.reconnect(ctx)
	}
	return status, err
}

// pauseInterrupted pauses the run of a command that was told to end, so that no other
// process pays for it and its time budget stands still. Running trials finish.
func (l *launch) pauseInterrupted(ctx context.Context, session *session) {
	ctx = context.WithoutCancel(ctx)
	run := operator.Run{Client: session.Client, ID: l.id}
	sending, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	err := run.Signal(sending, workflows.SignalPause, nil)
	l.paused = err == nil
	if err != nil && !errors.Is(err, operator.ErrNotRunning) {
		l.warnOfNoPause(err)
	}
	if !l.paused || len(session.workers) == 0 {
		return
	}
	session.stopPaidWork()
	storing, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	// A run that needs longer stores its pause when a worker next serves it.
	_ = run.Settle(storing)
}

// pauseWithoutHost is pauseInterrupted for a command whose server has gone.
func (l *launch) pauseWithoutHost(ctx context.Context) {
	session, err := l.connect(context.WithoutCancel(ctx), briefHost, zap.NewNop(), nil)
	if err != nil {
		l.warnOfNoPause(err)
		return
	}
	defer session.close()
	l.pauseInterrupted(ctx, session)
}

func (l *launch) warnOfNoPause(err error) {
	l.warn(fault.Inputf("%s could not be paused: %w", l.id, err).WithFix("run `guardsmith pause %s`", l.id))
}

// stopPaidWork drains every pool but control, which can then store what the trials did.
func (s *session) stopPaidWork() {
	slow := time.AfterFunc(2*time.Second, s.app.sayDraining)
	defer slow.Stop()
	for _, worker := range s.workers {
		worker.StopPaidWork()
	}
}

func (a *app) sayDraining() {
	a.say("Letting running trials finish, since they are paid for. Press Ctrl-C to abandon them.")
}
