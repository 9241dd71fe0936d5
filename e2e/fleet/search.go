package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

const workerCount = 3

// Search is one run of `guardsmith search`, and the conditions that it runs under.
type Search struct {
	// Name is its id, its task queue and its prefix in the bucket.
	Name  string
	Flags []string
	// MaxConcurrent is the fleet's cap on requests in progress. Zero sets none.
	MaxConcurrent int

	Schedule Schedule
	// RateLimit is the requests that the endpoint admits a second, Burst of them at
	// once. The workers are not told. Zero admits all.
	RateLimit, Burst int
	// Latency is how long the endpoint takes over a reply.
	Latency time.Duration
	// The endpoint holds the first requests until Crowd of them are in progress, or
	// for CrowdWait. That shows how many the fleet is willing to send at once.
	Crowd     int
	CrowdWait time.Duration
}

// Run runs a search to its end, on three new workers and an empty store.
func (f *Fleet) Run(t testing.TB, search Search) Result {
	faults := newInjector(search.Schedule, f.temporal.service)
	model := newEndpoint(search, faults)
	workers := f.startWorkers(t, search.Name, model, faults)
	f.model.Intercept(model.intercept)
	defer f.model.Intercept(nil)

	location := f.s3.Location(search.Name)
	result := newOperator(t, f.machine(t, location), f.temporal.address, location, model).
		runSearch(append(slices.Clone(workers), f.temporal.service), "--max-wait=30m", "--task-queue="+search.Name)
	result.inspect(t, workers)
	return result
}

// inspect looks for what the workers have left behind, and ends them.
func (r *Result) inspect(t testing.TB, workers []*service) {
	r.Leftovers = leftovers(t, workers)
	for _, worker := range workers {
		r.Orphans += len(worker.orphans)
		require.NotContains(t, worker.log(), "\ngoroutine ", "a worker panicked")
		worker.kill()
	}
}

func (f *Fleet) machine(t testing.TB, store string, env ...string) *harness.Machine {
	return harness.NewMachine(t, f.binary, slices.Concat(f.model.Env(), f.s3.Env(),
		[]string{"TEMPORAL_ADDRESS=" + f.temporal.address, "GUARDSMITH_STORE=" + store}, env)...)
}

// startWorkers gives each worker its own API key and way to the store, by which a fault finds it.
func (f *Fleet) startWorkers(t testing.TB, name string, model *endpoint, faults *injector) []*service {
	workers := make([]*service, workerCount)
	byKey := map[string]*service{}
	started := make(chan struct{})
	defer close(started)
	for i := range workers {
		proxy := proxyStore(t, f.s3.Endpoint, &faults.outage, func(trialKey string) {
			<-started
			model.recorded(trialKey)
			faults.recorded(workers[i])
		})
		key := fmt.Sprintf("%s-%d", harness.Key, i)
		machine := f.machine(t, strings.Replace(f.s3.Location(name), f.s3.Endpoint, proxy, 1), "ANTHROPIC_API_KEY="+key)
		machine.Write(temporaryDir+"/"+placeholder, "")
		machine.Env = append(machine.Env, "TMPDIR="+machine.Dir+"/"+temporaryDir)
		workers[i] = startService(machine, "worker", "--pool=control,trial=4,judge=4,refine", "--task-queue="+name)
		byKey[key] = workers[i]
	}
	model.workerOf = func(key string) *service { return byKey[key] }
	for _, worker := range workers {
		process := worker.current()
		process.Await("the worker's start", func() bool { return strings.Contains(process.Stderr(), "worker started") })
	}
	return workers
}

// read fetches what a search left in the store.
func (r *Result) read(t testing.TB, s store.Store, id string) {
	ctx, archive := t.Context(), results.Archive{Store: s}
	var err error
	r.Run, err = archive.Run(ctx, id)
	require.NoError(t, err)
	r.jobs, err = archive.Jobs(ctx, id)
	require.NoError(t, err)
	for _, job := range r.jobs {
		for i := range job.Rows {
			// A trial's length is the one figure that faults may change.
			job.Rows[i].Seconds = 0
		}
	}
	records, err := s.List(ctx, results.RecordKey(""))
	require.NoError(t, err)
	for _, key := range records {
		r.Records = append(r.Records, strings.TrimPrefix(key, results.RecordKey("")))
	}
}
