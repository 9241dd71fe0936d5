package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/roster"
	"guardsmith/internal/store"
	"guardsmith/workers"
	"guardsmith/workflows"
)

// startAndFollow connects, and stays until the run ends or needs an operator. Only the first
// time does it start or resume the run: connecting again must not undo a pause.
func (l *launch) startAndFollow(ctx context.Context, first bool) (workflows.Status, error) {
	logger, err := l.fileLogger()
	if err != nil {
		return workflows.Status{}, err
	}
	session, err := l.connect(ctx, l.host(first), logger, nil)
	if err != nil {
		return workflows.Status{}, err
	}
	defer session.close()
	defer func() {
		if ctx.Err() != nil && !l.detach && !l.paused {
			l.pauseInterrupted(ctx, session)
		}
	}()
	run := operator.Run{Client: session.Client, ID: l.id}
	queue, err := l.queue(ctx, run)
	// Start the run before the workers, so that a resumed run has its new limits before any work begins.
	if err == nil && first {
		err = l.start(ctx, session, run, queue)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil || session.Hosting || !session.Lost():
		return workflows.Status{}, err
	case first:
		return l.startAndFollow(ctx, true)
	default:
		return workflows.Status{}, errServerLost
	}
	if l.detach {
		return workflows.Status{}, l.printDetached(ctx, session, queue)
	}
	url := session.WorkflowURL(l.id)
	if url != "" {
		l.say("Temporal UI: %s", url)
	}
	if l.runsWorkers() {
		if err := session.startWorker(ctx, workers.Options{
			Queue: queue, Pools: poolsFor(l.inputs.Plan), Agents: l.inputs.Agents(),
			Store: l.archive.Store, Tools: l.tools, Drain: l.drain, Defaults: ifOffline(l.inputs.Config),
		}); err != nil {
			return workflows.Status{}, err
		}
	}
	return l.follow(ctx, session, l.archive, l.id, true)
}

func (l *launch) start(ctx context.Context, session *session, run operator.Run, queue string) error {
	if err := l.requireSameStore(ctx, session, run); err != nil {
		return err
	}
	resumed, err := run.Start(ctx, l.inputs.Kind, l.planHash, queue, summary(l.inputs.Plan))
	if resumed && err == nil {
		l.say("Resuming where it left off.")
	}
	return err
}

// host says how this command may host Temporal if no other process does. One without
// workers must leave the place free for serve, or nothing could ever run its run.
func (l *launch) host(first bool) cluster.Host {
	switch {
	case l.runsWorkers():
		return embeddedHost(0, 0, l.isBrief)
	case first:
		return temporary(embeddedHost(0, 0, l.isBrief))
	default:
		return nil
	}
}

// reconnect follows the run again after Temporal's host has gone, once there is another.
func (l *launch) reconnect(ctx context.Context) (workflows.Status, error) {
	if l.runsWorkers() {
		l.say("The process that hosted Temporal has gone. Connecting again.")
	} else {
		l.say("Temporal has stopped. Waiting for `guardsmith serve` to start on this workspace.")
	}
	for {
		status, err := l.startAndFollow(ctx, false)
		if !errors.Is(err, cluster.ErrNoServer) {
			return status, err
		}
		select {
		case <-ctx.Done():
			l.pauseWithoutHost(ctx)
			return status, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// requireSameStore refuses to resume a run whose workers use another store. They
// would not find this command's plan, nor its workers their finished trials.
func (l *launch) requireSameStore(ctx context.Context, session *session, run operator.Run) error {
	unknown := func() bool {
		_, err := l.archive.Run(ctx, l.id)
		return errors.Is(err, store.ErrNotFound)
	}
	if session.Hosting || !unknown() {
		return nil
	}
	queue, notRunning := run.Queue(ctx)
	if notRunning != nil {
		return nil //nolint:nilerr // Starting it reports any other failure.
	}
	// After a repair, a run can be missing from the very store that its workers use.
	unserved, err := roster.Unserved(ctx, l.archive.Store, []string{queue})
	if err != nil || len(unserved) == 0 {
		return err
	}
	// A run is in its store from the time that it has a plan.
	view, _ := run.View(ctx)
	if view.Plan == "" || !unknown() {
		return nil
	}
	return fault.Inputf("%s is running already, on another store than this command's", l.id).
		WithFix("name its workers' store with --store or GUARDSMITH_STORE, or choose another --id")
}

// queue chooses the run's task queue. A run that this process runs alone gets a queue
// of its own. Otherwise these workers would also pick up a run that the user had
// interrupted, and spend money on it.
func (l *launch) queue(ctx context.Context, run operator.Run) (string, error) {
	queue, err := run.Queue(ctx)
	switch {
	case !errors.Is(err, operator.ErrNotRunning):
		return queue, err
	case l.alone():
		return ownQueue(l.taskQueue, l.id), nil
	default:
		return l.taskQueue, nil
	}
}

func (l *launch) printDetached(ctx context.Context, session *session, queue string) error {
	unserved, rosterErr := roster.Unserved(ctx, l.archive.Store, []string{queue})
	if session.Hosting || rosterErr == nil && len(unserved) > 0 {
		l.warn(fault.Inputf("%s has started, but no worker is there to run it", l.id).
			WithFix("start `guardsmith serve` on this workspace, or `guardsmith worker` on this cluster and store"))
	}
	l.say("Follow it with: guardsmith status %s --watch", l.id)
	if l.inGroup {
		return nil
	}
	if l.json {
		return l.printJSON(map[string]any{
			"format": files.Format, "id": l.id, "simulated": l.inputs.Simulated(), "task_queue": queue,
		})
	}
	_, err := fmt.Fprintln(l.stdout, l.id)
	return err
}
