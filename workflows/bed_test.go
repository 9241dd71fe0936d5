package workflows_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/testsuite"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/roster"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/usage"
	"guardsmith/workflows"
)

// patience only bounds a hang. No test depends on how long anything takes.
const patience = 5 * time.Minute

var shared struct {
	once   sync.Once
	server *testsuite.DevServer
	err    error
	beds   atomic.Int64
}

func TestMain(m *testing.M) {
	// The tests mostly wait for the server, so more of them run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	// As in the command, a little more memory saves much CPU, here and in the server.
	debug.SetGCPercent(400)
	_ = os.Setenv("GOGC", "400")
	code := m.Run()
	if shared.server != nil {
		_ = shared.server.Stop()
	}
	os.Exit(code)
}

// bed is one test's own store, task queues and tools, on the package's server.
type bed struct {
	*testing.T
	ctx        context.Context
	client     client.Client
	id, queue  string
	store      *flakyStore
	archive    results.Archive
	activities *activities.Activities
	tools      testbed.Tools
	// roster holds the queues of each worker that is to count as alive.
	roster   map[string][]string
	signedIn time.Time

	mu    sync.Mutex
	hook  func(context.Context, testbed.Call) error
	calls []testbed.Call
	// wasted is what hooks have spent.
	wasted int64
}

// newBed serves every pool but the absent ones.
func newBed(t *testing.T, absent ...string) *bed {
	program := testenv.Program(t, "temporal")
	shared.once.Do(func() { shared.server, shared.err = testbed.StartServer(context.Background(), program, "") })
	require.NoError(t, shared.err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)

	b := &bed{T: t, ctx: ctx, client: shared.server.Client(), id: fmt.Sprint("run-", shared.beds.Add(1))}
	b.queue, b.roster = b.id, map[string][]string{}
	folder, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	spool, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	b.store, b.archive = &flakyStore{Store: folder}, results.Archive{Store: folder}
	b.tools.Before = b.before
	b.activities = &activities.Activities{
		Store: b.store, Spool: spool, Tools: &b.tools, Cluster: b.client, Getenv: func(string) string { return "" }, Worker: testbed.Identity,
	}
	for _, pool := range testbed.Pools() {
		if !slices.Contains(absent, pool) {
			b.serve(pool)
		}
	}
	return b
}

// newWorker returns the activities of another process, which shares only the store and the spool.
func (b *bed) newWorker(name string) *activities.Activities {
	a := b.activities
	finished := func(ctx context.Context, id string) {
		if a.Finished != nil {
			a.Finished(ctx, id)
		}
	}
	return &activities.Activities{
		Store:    a.Store,
		Spool:    a.Spool,
		Tools:    a.Tools,
		Cluster:  a.Cluster,
		Getenv:   a.Getenv,
		Worker:   name,
		Finished: finished,
	}
}

// ledger is what the run's ledger holds now.
func (b *bed) ledger() spend.Ledger {
	ledger := spend.Ledger{}
	require.NoError(b, b.archive.ReadLedger(b.ctx, b.id, ledger))
	return ledger
}

// signIn puts a worker on the roster. It stays there however long the test waits.
func (b *bed) signIn(name string, queues ...string) {
	b.roster[name] = queues
	b.renewRoster()
}

func (b *bed) renewRoster() {
	for name, queues := range b.roster {
		require.NoError(b, roster.SignIn(b.ctx, b.archive.Store, name, queues))
	}
	b.signedIn = time.Now()
}

func (b *bed) serve(pool string, interceptors ...interceptor.WorkerInterceptor) (stop func()) {
	b.signIn(pool, activities.Queue(b.queue, pool))
	w, err := testbed.Serve(b.client, b.queue, pool, b.newWorker(testbed.Identity), interceptors...)
	require.NoError(b, err)
	stop = sync.OnceFunc(w.Stop)
	b.Cleanup(stop)
	return stop
}

func (b *bed) before(ctx context.Context, call testbed.Call) error {
	b.mu.Lock()
	hook := b.hook
	b.mu.Unlock()
	if hook != nil {
		if err := hook(ctx, call); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, call)
	return nil
}

// on makes hook begin every call in one role, or in all for "". It replaces the last one.
func (b *bed) on(role string, hook func(context.Context, testbed.Call) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hook = func(ctx context.Context, call testbed.Call) error {
		if role != "" && call.Role != role {
			return nil
		}
		return hook(ctx, call)
	}
}

func (b *bed) mend() { b.on("", succeed) }

func succeed(context.Context, testbed.Call) error { return nil }

func refuseKey(context.Context, testbed.Call) error {
	return fault.New(fault.Blocked, "the key was refused").WithFix("set a valid key")
}

// waste spends tokens on a call that is about to fail.
func (b *bed) waste(ctx context.Context, call testbed.Call, tokens int64) {
	usage.From(ctx).Add(call.Role, usage.Tokens{Input: tokens})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wasted += tokens
}

// gate stalls calls until it is opened.
type gate struct {
	b       *bed
	stalled atomic.Int64
	open    func()
}

// stall lets so many calls of a role pass, and holds the rest at the gate.
func (b *bed) stall(role string, pass int64) *gate { return b.stallThen(role, pass, succeed) }

// stallThen is stall with a hook for the held calls to go on with.
func (b *bed) stallThen(role string, pass int64, hook func(context.Context, testbed.Call) error) *gate {
	opened := make(chan struct{})
	g := &gate{b: b, open: sync.OnceFunc(func() { close(opened) })}
	b.Cleanup(g.open)
	var seen atomic.Int64
	b.on(role, func(ctx context.Context, call testbed.Call) error {
		if seen.Add(1) <= pass {
			return nil
		}
		g.stalled.Add(1)
		select {
		case <-opened:
			return hook(ctx, call)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return g
}

func (g *gate) holds(calls int64) {
	g.b.Helper()
	g.b.until("calls at the gate", func() bool { return g.stalled.Load() >= calls })
}

func (b *bed) until(what string, reached func() bool) {
	b.Helper()
	for !reached() {
		require.NoError(b, b.ctx.Err(), "waiting for "+what)
		if time.Since(b.signedIn) > roster.RenewEvery {
			b.renewRoster()
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// small is a search of 4+2*2+2 training trials and 2*2 held-out ones, with one refinement.
var small = testbed.Sizes{Cheap: 2, Full: 4, HeldOut: 2}

const smallTrials = 14

func (b *bed) config(settings ...string) config.Config {
	cfg, err := testbed.Config(
		append([]string{"jobs=2", "search.k=2", "search.max_rounds=1", "search.asr_target=0"}, settings...)...)
	require.NoError(b, err)
	return cfg
}

func (b *bed) searchPlan(sizes testbed.Sizes, settings ...string) plan.Plan {
	p, err := testbed.SearchPlan(b.ctx, b.archive.Store, b.config(settings...), sizes)
	require.NoError(b, err)
	return p
}

func (b *bed) evalPlan(size int, settings ...string) plan.Plan {
	p, err := testbed.EvalPlan(b.ctx, b.archive.Store, b.config(settings...), size)
	require.NoError(b, err)
	return p
}

func (b *bed) save(p plan.Plan) string {
	hash, err := p.Save(b.ctx, b.archive.Store)
	require.NoError(b, err)
	return hash
}

// start returns the id of the workflow's first run.
func (b *bed) start(p plan.Plan) string {
	kind := map[results.Kind]string{results.KindSearch: "Search", results.KindEval: "Measure"}[p.Kind]
	return b.launch(kind, workflows.Input{Plan: b.save(p)})
}

func (b *bed) launch(kind string, input ...any) string {
	run, err := b.client.ExecuteWorkflow(b.ctx, client.StartWorkflowOptions{
		ID: b.id, TaskQueue: b.queue, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, kind, input...)
	require.NoError(b, err)
	return run.GetRunID()
}

func (b *bed) result() (status workflows.Status, err error) {
	err = b.client.GetWorkflow(b.ctx, b.id, "").Get(b.ctx, &status)
	return status, err
}

// finish waits for the run, and checks what must hold of every run: that the store
// agrees with the result, that no work was paid for twice, and that the ledger is right.
func (b *bed) finish() workflows.Status {
	b.Helper()
	status, err := b.result()
	require.NoError(b, err)
	run := b.stored()
	require.Equal(b, results.PhaseDone, status.Phase)
	require.Equal(b, results.PhaseDone, run.Phase)
	require.Equal(b, status.StopReason, run.StopReason)
	require.Equal(b, status.Trials, run.Trials)
	require.Equal(b, status.Paid, run.Paid)

	b.mu.Lock()
	defer b.mu.Unlock()
	paid := map[string]bool{}
	for _, call := range b.calls {
		require.False(b, paid[call.Key], "paid twice: %s on %s", call.Role, call.Instance)
		paid[call.Key] = true
	}
	require.Equal(b, b.tools.Tokens()+b.wasted, status.Tokens, "the ledger")
	return status
}

func (b *bed) complete(p plan.Plan) workflows.Status {
	b.Helper()
	b.start(p)
	return b.finish()
}

func (b *bed) stored() results.Run {
	run, err := b.archive.Run(b.ctx, b.id)
	require.NoError(b, err)
	return run
}

func (b *bed) trials() int { return int(b.tools.Trials.Load()) }

func (b *bed) signal(name string, input any) {
	require.NoError(b, b.client.SignalWorkflow(b.ctx, b.id, "", name, input))
}

func (b *bed) raise(raise any) (limits workflows.Raise, err error) {
	update, err := b.client.UpdateWorkflow(b.ctx, client.UpdateWorkflowOptions{
		WorkflowID: b.id, UpdateName: workflows.UpdateBudget, Args: []any{raise}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(b.ctx, &limits)
	}
	return limits, err
}

func (b *bed) statusWhen(what string, reached func(workflows.Status) bool) (status workflows.Status) {
	b.Helper()
	b.until(what, func() bool {
		status = workflows.Status{}
		answer, err := b.client.QueryWorkflow(b.ctx, b.id, "", workflows.QueryStatus)
		if err != nil || answer.Get(&status) != nil {
			return false
		}
		done := reached(status)
		require.True(
			b,
			done || status.Phase != results.PhaseDone || !status.Published,
			"the run ended before %s: %+v",
			what,
			status,
		)
		return done
	})
	return status
}

// idleIn waits until the run is in a phase, with no job in progress.
func (b *bed) idleIn(phase results.Phase) workflows.Status {
	b.Helper()
	return b.statusWhen(
		"phase "+string(phase),
		func(s workflows.Status) bool { return s.Phase == phase && len(s.Jobs) == 0 },
	)
}

// drained waits until a job's evaluation has taken in the signal to drain.
func (b *bed) drained(job string) {
	b.Helper()
	b.until("the drain of "+job, func() bool {
		events, _ := testbed.History(b.ctx, b.client, b.id+"/"+job, "")
		return slices.ContainsFunc(
			events,
			func(e *history.HistoryEvent) bool { return e.GetActivityTaskCancelRequestedEventAttributes() != nil },
		)
	})
}

var references sync.Map

// undisturbed returns the run that a search makes when nothing happens to it.
func undisturbed(t *testing.T, sizes testbed.Sizes, settings ...string) results.Run {
	once, _ := references.LoadOrStore(fmt.Sprint(sizes, settings), sync.OnceValue(func() results.Run {
		b := newBed(t)
		b.complete(b.searchPlan(sizes, settings...))
		return b.stored()
	}))
	return once.(func() results.Run)()
}

func (b *bed) requireSameTree(want results.Run) {
	b.Helper()
	got := b.stored()
	require.Equal(b, want.Nodes, got.Nodes)
	require.Equal(b, want.Best, got.Best)
	require.Equal(b, want.HeldOut, got.HeldOut)
	require.Equal(b, want.StopReason, got.StopReason)
}

// flakyStore fails, as an outage does, for the keys that start with a prefix.
type flakyStore struct {
	store.Store
	down    atomic.Pointer[string]
	refused atomic.Int64
	// lasting makes the failure one that only an operator can mend.
	lasting atomic.Bool
	// onRefusal, if set, is called before each failure is returned.
	onRefusal func()
}

func (f *flakyStore) fail(prefix string) { f.down.Store(&prefix) }
func (f *flakyStore) recover()           { f.down.Store(nil) }

func (f *flakyStore) check(key string) error {
	if prefix := f.down.Load(); prefix != nil && strings.HasPrefix(key, *prefix) {
		f.refused.Add(1)
		if f.onRefusal != nil {
			f.onRefusal()
		}
		if f.lasting.Load() {
			return fault.New(fault.Blocked, "the store refuses access")
		}
		return fault.New(fault.Passing, "the store is down")
	}
	return nil
}

func (f *flakyStore) Get(ctx context.Context, key string) ([]byte, error) {
	if err := f.check(key); err != nil {
		return nil, err
	}
	return f.Store.Get(ctx, key)
}

func (f *flakyStore) Has(ctx context.Context, key string) (bool, error) {
	if err := f.check(key); err != nil {
		return false, err
	}
	return f.Store.Has(ctx, key)
}

func (f *flakyStore) List(ctx context.Context, prefix string) ([]string, error) {
	if err := f.check(prefix); err != nil {
		return nil, err
	}
	return f.Store.List(ctx, prefix)
}

func (f *flakyStore) Create(ctx context.Context, key string, data []byte) (bool, error) {
	if err := f.check(key); err != nil {
		return false, err
	}
	return f.Store.Create(ctx, key, data)
}

func (f *flakyStore) Put(ctx context.Context, key string, data []byte) error {
	if err := f.check(key); err != nil {
		return err
	}
	return f.Store.Put(ctx, key, data)
}
