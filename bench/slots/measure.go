package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/roster"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

// The sizes of SCOPE-R's training lists.
const cheapSize, fullSize = 31, 106

type setup struct {
	Slots    int `json:"slots"`
	Parallel int `json:"parallel"`
	Rounds   int `json:"rounds"`
	mean     time.Duration
}

type row struct {
	setup
	MeanSeconds float64 `json:"mean_trial_seconds"`
	Trials      int64   `json:"trials"`
	WallSeconds float64 `json:"wall_seconds"`
	// IdealSeconds is the wall time if no slot had ever stood idle.
	IdealSeconds float64 `json:"ideal_seconds"`
	// CriticalSeconds is the wall time with any number of slots, and no overhead.
	CriticalSeconds float64 `json:"critical_path_seconds"`
	InUse           float64 `json:"in_use"`
}

// measure runs one search, with a store and task queues of its own.
func measure(ctx context.Context, c client.Client, id string, s setup) (row, error) {
	dir, err := os.MkdirTemp("", "guardsmith-slots-")
	if err != nil {
		return row{}, err
	}
	defer os.RemoveAll(dir)
	kept, keptErr := store.Open(ctx, filepath.Join(dir, "store"))
	spool, spoolErr := store.Open(ctx, filepath.Join(dir, "spool"))
	if err := errors.Join(keptErr, spoolErr); err != nil {
		return row{}, err
	}
	planned, err := savePlan(ctx, kept, s)
	if err != nil {
		return row{}, err
	}
	tools := newSleepers(s.mean)
	a := &activities.Activities{
		Store:   kept,
		Spool:   spool,
		Tools:   tools,
		Cluster: c,
		Getenv:  func(string) string { return "" },
		Worker:  id,
	}
	var queues []string
	for _, pool := range testbed.Pools() {
		w, err := serve(c, id, pool, a, s.Slots)
		if err != nil {
			return row{}, err
		}
		defer w.Stop()
		queues = append(queues, activities.Queue(id, pool))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go staySignedIn(ctx, kept, id, queues)

	start := time.Now()
	search, err := c.ExecuteWorkflow(
		ctx,
		client.StartWorkflowOptions{ID: id, TaskQueue: id},
		"Search",
		workflows.Input{Plan: planned},
	)
	if err == nil {
		err = search.Get(ctx, nil)
	}
	if err != nil {
		return row{}, err
	}
	wall := time.Since(start).Seconds()
	critical, err := criticalPath(ctx, results.Archive{Store: kept}, id, s.mean.Seconds())
	ideal := time.Duration(tools.busy.Load()).Seconds() / float64(s.Slots)
	return row{
		setup: s, MeanSeconds: s.mean.Seconds(), Trials: tools.Trials.Load(),
		WallSeconds: wall, IdealSeconds: ideal, CriticalSeconds: critical, InUse: ideal / wall,
	}, err
}

func savePlan(ctx context.Context, kept store.Store, s setup) (string, error) {
	cfg, err := testbed.Config(
		fmt.Sprint("jobs=", s.Slots),
		fmt.Sprint("search.parallel=", s.Parallel),
		fmt.Sprint("search.min_rounds=", s.Rounds),
		fmt.Sprint("search.max_rounds=", s.Rounds),
		fmt.Sprint("search.max_full_evals=", s.Rounds+1),
	)
	if err != nil {
		return "", err
	}
	p, err := testbed.SearchPlan(ctx, kept, cfg, testbed.Sizes{Cheap: cheapSize, Full: fullSize, HeldOut: *heldOut})
	if err != nil {
		return "", err
	}
	return p.Save(ctx, kept)
}

// serve bounds the trial pool as a worker does.
func serve(c client.Client, control, pool string, a *activities.Activities, slots int) (worker.Worker, error) {
	if pool != activities.TrialPool(config.AgentBuiltin) {
		return testbed.Serve(c, control, pool, a)
	}
	w := worker.New(c, activities.Queue(control, pool), worker.Options{
		DisableWorkflowWorker:              true,
		MaxConcurrentActivityExecutionSize: slots,
		MaxConcurrentActivityTaskPollers:   min(slots, 2+slots/16),
	})
	w.RegisterActivity(a.RunTrial)
	return w, w.Start()
}

func staySignedIn(ctx context.Context, kept store.Store, name string, queues []string) {
	for roster.SignIn(ctx, kept, name, queues) == nil {
		time.Sleep(roster.RenewEvery)
	}
}
