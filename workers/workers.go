// Package workers runs Guardsmith's pools against a Temporal cluster. A worker needs
// Temporal, the store and its own credentials, and shares no disk with any other.
package workers

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/roster"
	"guardsmith/internal/store"
	"guardsmith/workflows"
)

// maxWatchedRuns is how many open runs one control worker can watch. Each watch is an
// activity that lasts as long as its run, and mostly sleeps.
const maxWatchedRuns = 10_000

// Options say what one worker process serves.
type Options struct {
	// Queue is the control pool's task queue.
	Queue string
	Pools Pools
	// Agents are those whose trials the trial pool runs, each with its own slots.
	Agents []string
	Store  store.Store
	Tools  *Toolbox
	// Defaults, if set, gives a search that is started on a preset its models and agents. If
	// it is offline, the worker calls no real model for any run.
	Defaults *config.Config
	// Spool is the folder that holds paid work while the store is down. Each store needs its own.
	Spool string
	// Drain is how long Stop waits for work in progress.
	Drain  time.Duration
	Logger *zap.Logger
	// Failed, if set, is called when a pool has stopped polling for good.
	Failed func(error)
	// Finished, if set, is called with each run that ends on this worker.
	Finished func(ctx context.Context, runID string)
}

// Worker is a process's running pools.
type Worker struct {
	options    Options
	activities *activities.Activities
	queues     []string
	// pollers has the control pool's poller first, if there is one.
	pollers    []worker.Worker
	stopUpkeep func()
}

// Start begins to take work.
func Start(ctx context.Context, c client.Client, options Options) (*Worker, error) {
	spool, err := options.Tools.startServing(options)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	w := &Worker{options: options, stopUpkeep: func() {}, activities: &activities.Activities{
		Store: options.Store, Spool: spool, Tools: options.Tools, Cluster: c, Getenv: options.Tools.getenv,
		Defaults: options.Defaults,
		Worker:   fmt.Sprintf("%d@%s/%.6s", os.Getpid(), host, rand.Text()), Finished: options.Finished,
	}}
	w.register(c)
	w.stopUpkeep = w.startUpkeep(ctx)
	for i, poller := range w.pollers {
		if err := poller.Start(); err != nil {
			w.pollers = w.pollers[:i]
			w.Stop()
			return nil, fmt.Errorf("start the worker of %s: %w", w.queues[i], err)
		}
	}
	options.Logger.Info("worker started", zap.String("worker", w.activities.Worker), zap.Strings("queues", w.queues))
	return w, nil
}

func (w *Worker) register(c client.Client) {
	pools := w.options.Pools
	if pools.Control > 0 {
		workflows.Register(w.add(c, activities.PoolControl, pools.Control))
	}
	for _, agent := range w.options.Agents {
		if pools.Trial > 0 {
			w.add(c, activities.TrialPool(agent), pools.Trial)
		}
	}
	if pools.Judge > 0 {
		w.add(c, activities.PoolJudge, pools.Judge)
	}
	if pools.Refine > 0 {
		w.add(c, activities.PoolRefine, pools.Refine)
	}
}

func (w *Worker) add(c client.Client, pool string, slots int) worker.Worker {
	queue := activities.Queue(w.options.Queue, pool)
	running := slots
	if pool == activities.PoolControl {
		w.activities.ControlSlots = slots
		running = slots + maxWatchedRuns
	}
	poller := worker.New(c, queue, worker.Options{
		Identity:                           w.activities.Worker,
		MaxConcurrentActivityExecutionSize: running,
		MaxConcurrentActivityTaskPollers:   min(slots, 2+slots/16),
		DisableWorkflowWorker:              pool != activities.PoolControl,
		Interceptors:                       []interceptor.WorkerInterceptor{workflows.Interceptor()},
		OnFatalError:                       w.options.Failed,
		WorkerStopTimeout:                  w.options.Drain,
		// Heartbeats report progress and receive cancellation, so they must not be held back long.
		MaxHeartbeatThrottleInterval: 2 * time.Second,
		// A host that is busy with trials can stall workflow code past the default second.
		DeadlockDetectionTimeout: 8 * time.Second,
	})
	activities.Register(poller, w.activities, pool)
	w.queues = append(w.queues, queue)
	w.pollers = append(w.pollers, poller)
	return poller
}

// startUpkeep keeps the worker on the roster and empties its spool, until stopped.
func (w *Worker) startUpkeep(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	upkeep := func() {
		signInErr := roster.SignIn(ctx, w.options.Store, w.activities.Worker, w.queues)
		flushErr := w.activities.FlushSpool(ctx)
		for _, err := range []error{signInErr, flushErr} {
			if err != nil && ctx.Err() == nil {
				w.options.Logger.Warn("the store does not answer", zap.Error(err))
			}
		}
	}
	upkeep()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(roster.RenewEvery):
				upkeep()
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// StopPaidWork is the first part of Stop, for every pool but control.
func (w *Worker) StopPaidWork() {
	control := min(1, w.options.Pools.Control)
	stopAll(w.pollers[control:])
	w.pollers = w.pollers[:control]
}

func stopAll(pollers []worker.Worker) {
	var stopping sync.WaitGroup
	for _, poller := range pollers {
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
}

// Stop takes no more work, and waits up to Drain for the work in progress. What is
// only waiting on an endpoint, or is still unfinished then, goes back to Temporal.
func (w *Worker) Stop() {
	w.options.Logger.Info(
		"worker draining",
		zap.String("worker", w.activities.Worker),
		zap.Stringer("for_at_most", w.options.Drain),
	)
	stopAll(w.pollers)
	w.stopUpkeep()
	w.closeSpool()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := roster.SignOut(ctx, w.options.Store, w.activities.Worker); err != nil {
		w.options.Logger.Warn("the worker stays on the roster until its entry lapses", zap.Error(err))
	}
	w.options.Logger.Info("worker stopped", zap.String("worker", w.activities.Worker))
}

// closeSpool waits, for up to Drain, to store the paid work that a full disk has left in memory.
func (w *Worker) closeSpool() {
	spool := w.options.Tools.spool
	spool.Release()
	ctx, cancel := context.WithTimeout(context.Background(), w.options.Drain)
	defer cancel()
	for spool.InMemory() > 0 && w.activities.FlushSpool(ctx) != nil {
		if ctx.Err() != nil {
			w.options.Logger.Error("the disk is still full, and finished work is lost", zap.Int("objects", spool.InMemory()))
			return
		}
		time.Sleep(time.Second)
	}
}
