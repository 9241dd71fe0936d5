package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/client"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/store"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

type size struct{ Rounds, Cheap, Full, Instances int }

// report is what one run came to.
type report struct {
	Name    string  `json:"name"`
	Rounds  int     `json:"rounds"`
	Trials  int     `json:"trials"`
	Seconds float64 `json:"seconds"`
	// Histories counts the runs of the workflow and of its children.
	Histories        int    `json:"histories"`
	LongestHistory   int    `json:"longest_history_events"`
	LargestPayload   int    `json:"largest_payload_bytes"`
	LargestPayloadIn string `json:"largest_payload_in"`
	// HeapMB is the worker's live heap at each tenth of the trials.
	HeapMB []float64 `json:"heap_mb"`
}

func measure(ctx context.Context, program, dir string, size size, progress io.Writer) ([]report, error) {
	cfg, err := testbed.Config("jobs=32", "search.asr_target=0",
		fmt.Sprint("search.max_rounds=", size.Rounds), fmt.Sprint("search.max_full_evals=", size.Rounds+1))
	if err != nil {
		return nil, err
	}
	server, err := testbed.StartServer(ctx, program, filepath.Join(dir, "temporal.db"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = server.Stop() }()
	shared, err := store.Open(ctx, filepath.Join(dir, "store"))
	if err != nil {
		return nil, err
	}
	spool, err := store.Open(ctx, filepath.Join(dir, "spool"))
	if err != nil {
		return nil, err
	}
	b := bench{client: server.Client(), store: shared, spool: spool, progress: progress}

	long, err := testbed.SearchPlan(ctx, shared, cfg, testbed.Sizes{Cheap: size.Cheap, Full: size.Full})
	if err != nil {
		return nil, err
	}
	wide, err := testbed.EvalPlan(ctx, shared, cfg, size.Instances)
	if err != nil {
		return nil, err
	}
	searchTrials := size.Full + size.Rounds*((cfg.Search.K-1)*size.Cheap+size.Full)
	search, searchErr := b.run(ctx, "search", "Search", long, searchTrials)
	evaluation, err := b.run(ctx, "evaluation", "Measure", wide, size.Instances)
	unfinished := func(r report) bool { return r.Histories == 0 }
	return slices.DeleteFunc([]report{search, evaluation}, unfinished), errors.Join(searchErr, err)
}

type bench struct {
	client       client.Client
	store, spool store.Store
	progress     io.Writer
}

// run takes one plan to its end, and checks that exactly so many trials were paid for.
func (b bench) run(ctx context.Context, name, workflow string, p plan.Plan, trials int) (report, error) {
	r, began := report{Name: name}, time.Now()
	var sampling sync.Mutex
	var started int
	tools := &testbed.Tools{Before: func(_ context.Context, call testbed.Call) error {
		if call.Role != config.RoleAgent {
			return nil
		}
		sampling.Lock()
		defer sampling.Unlock()
		started++
		if started*10/trials > len(r.HeapMB) {
			r.HeapMB = append(r.HeapMB, liveHeapMB())
			fmt.Fprintf(b.progress, "%s: %d of %d trials after %.0f s, %.0f MB\n",
				name, started, trials, time.Since(began).Seconds(), r.HeapMB[len(r.HeapMB)-1])
		}
		return nil
	}}
	steps := &activities.Activities{Store: b.store, Spool: b.spool, Tools: tools, Cluster: b.client}
	for _, pool := range testbed.Pools() {
		worker, err := testbed.Serve(b.client, name, pool, steps)
		if err != nil {
			return report{}, err
		}
		defer worker.Stop()
	}
	hash, err := p.Save(ctx, b.store)
	if err != nil {
		return report{}, err
	}
	run, err := b.client.ExecuteWorkflow(
		ctx,
		client.StartWorkflowOptions{ID: name, TaskQueue: name},
		workflow,
		workflows.Input{Plan: hash},
	)
	if err != nil {
		return report{}, err
	}
	first := run.GetRunID()
	var status workflows.Status
	if err := run.Get(ctx, &status); err != nil {
		return report{}, err
	}
	sampling.Lock()
	defer sampling.Unlock()
	r.Rounds = status.Round
	r.Trials = status.Trials.Run
	r.Seconds = time.Since(began).Seconds()
	paid := int(tools.Trials.Load())
	if r.Trials != trials || paid != trials || status.Tokens != tools.Tokens() {
		err = fmt.Errorf("the %s should run %d trials, paid for %d and counted %d; it spent %d tokens and booked %d",
			name, trials, paid, r.Trials, tools.Tokens(), status.Tokens)
	}
	return r, errors.Join(err, r.inspect(ctx, b.client, first))
}

func liveHeapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func (r *report) inspect(ctx context.Context, c client.Client, firstRun string) error {
	var visitErr error
	err := testbed.Walk(ctx, c, r.Name, firstRun, func(_ string, events []*history.HistoryEvent) {
		r.Histories++
		r.LongestHistory = max(r.LongestHistory, len(events))
		for _, event := range events {
			visitErr = errors.Join(visitErr, proxy.VisitPayloads(ctx, event, proxy.VisitPayloadsOptions{
				Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*common.Payload) ([]*common.Payload, error) {
					for _, payload := range payloads {
						if payload.Size() > r.LargestPayload {
							r.LargestPayload = payload.Size()
							r.LargestPayloadIn = event.GetEventType().String()
						}
					}
					return payloads, nil
				},
			}))
		}
	})
	return errors.Join(err, visitErr)
}
