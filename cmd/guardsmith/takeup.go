package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"guardsmith/internal/control/foreground"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/store"
	"guardsmith/workers"
	"guardsmith/workflows"
)

// lookForRunsEvery is how soon serve notices that a foreground command has gone, or that its run was resumed.
const lookForRunsEvery = 2 * time.Second

// leftRuns is serve's care of the runs that foreground commands have left on their own queues.
// It pauses one that was abandoned, answers for each, and pays only for one that a user has resumed.
type leftRuns struct {
	*service
	session *session
	pools   workers.Pools
	// controlled and paid hold the queues on which the control pool, and the other pools, have started.
	controlled, paid map[string]bool
}

// serveQueues starts every pool on serve's own queue and, on the embedded server, on that of each detached run.
func (s *service) serveQueues(ctx context.Context, session *session, pools workers.Pools) error {
	queues := []string{s.taskQueue}
	if !session.Outside {
		running, err := operator.Running(ctx, session.Client)
		if err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(running)) {
			if !isOwnQueue(running[id], id) {
				s.say("Taking up %s.", id)
				queues = append(queues, running[id])
			}
		}
	}
	slices.Sort(queues)
	for _, queue := range slices.Compact(queues) {
		if err := s.start(ctx, session, queue, pools, s.installedAgents()); err != nil {
			return err
		}
	}
	return nil
}

// waitAndTakeUp is session.wait, and meanwhile looks after the runs that foreground commands leave.
func (s *service) waitAndTakeUp(ctx context.Context, session *session, pools workers.Pools) error {
	if session.Outside {
		return session.wait(ctx)
	}
	left := leftRuns{service: s, session: session, pools: pools, controlled: map[string]bool{}, paid: map[string]bool{}}
	for ctx.Err() == nil {
		if err := left.takeUpAll(ctx); err != nil && ctx.Err() == nil {
			session.logger.Warn("a run was not taken up, and is tried again", zap.Error(err))
		}
		untilNextLook, cancel := context.WithTimeout(ctx, lookForRunsEvery)
		err := session.wait(untilNextLook)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func (l leftRuns) takeUpAll(ctx context.Context) error {
	running, err := operator.Running(ctx, l.session.Client)
	for _, id := range slices.Sorted(maps.Keys(running)) {
		if running[id] != l.taskQueue && isOwnQueue(running[id], id) {
			err = errors.Join(err, l.takeUp(ctx, id, running[id]))
		}
	}
	return err
}

func (l leftRuns) takeUp(ctx context.Context, id, queue string) error {
	run := operator.Run{Client: l.session.Client, ID: id}
	state, err := l.foregroundRuns().HandOver(id, func() error { return run.Signal(ctx, workflows.SignalPause, nil) })
	if err != nil || state == foreground.Attended {
		return err
	}
	if state == foreground.Abandoned {
		l.say("Paused %[1]s, since the command that ran it has gone. `guardsmith resume %[1]s` goes on with it.", id)
	}
	if !l.controlled[queue] {
		// A run of another store needs that store's workers.
		if _, err := l.archive.Run(ctx, id); errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err := l.start(ctx, l.session, queue, workers.Pools{Control: l.pools.Control}, nil); err != nil {
			return err
		}
		l.controlled[queue] = true
	}
	if l.paid[queue] {
		return nil
	}
	status, err := run.Status(ctx)
	if err != nil || status.Paused || len(status.Jobs) == 0 {
		return err
	}
	l.say("Taking up %s.", id)
	pools := l.pools
	pools.Control = 0
	err = l.start(ctx, l.session, queue, pools, l.installedAgents())
	l.paid[queue] = err == nil
	return err
}
