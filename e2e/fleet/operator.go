package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"guardsmith/e2e/harness"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// damageable are the folders of the store in which objects are damaged, each in turn.
var damageable = []string{
	"records/", "verdicts/", "guards/", "ledgers/", "jobs/", "answers/", "blobs/", "runs/", "refinements/", "notes/",
	"durations/",
}

// operator follows one search with `guardsmith search --no-workers`, causes the faults
// that take a person, and does no more to repair them than the command's messages say.
type operator struct {
	t        testing.TB
	machine  *harness.Machine
	temporal client.Client
	store    store.Store
	model    *endpoint
	random   *rand.Rand

	id      string
	args    []string
	command *harness.Process
	// repairedAt is how many requests the model had admitted at the last repair that a message asked for.
	repairedAt int
	result     Result
}

func newOperator(
	t testing.TB,
	machine *harness.Machine,
	temporalAddress, storeLocation string,
	model *endpoint,
) *operator {
	temporal, err := client.NewLazyClient(client.Options{HostPort: temporalAddress, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(temporal.Close)
	s, err := store.Open(t.Context(), storeLocation)
	require.NoError(t, err)
	// Without an identity the model's port would seed its noise.
	machine.Write(
		"guardsmith.yaml",
		fmt.Sprintf("endpoints: {default: {identity: simulated, max_concurrent: %d}}\n", model.search.MaxConcurrent),
	)
	return &operator{
		t: t, machine: machine, temporal: temporal, store: s, model: model,
		random: rand.New(rand.NewPCG(model.search.Schedule.Seed, 2)), id: model.search.Name,
	}
}

// runSearch keeps the services running until the search is done, or stands still.
func (o *operator) runSearch(services []*service, flags ...string) Result {
	faults, began := o.model.faults, time.Now()
	o.args = slices.Concat([]string{"search", "--no-workers", "--id=" + o.id}, flags, o.model.search.Flags)
	o.command = o.machine.Start(o.args...)
	var pending Fault
	var requests, logged int
	progressed := began
	for ; ; time.Sleep(100 * time.Millisecond) {
		for _, service := range services {
			service.restartIfEnded()
		}
		select {
		case pending = <-faults.toOperator:
		default:
		}
		if pending == Reset && o.reset() || pending == Damage && o.damage() {
			pending = ""
			faults.operatorHasActed()
		}
		for injected := faults.done(); logged < len(injected); logged++ {
			o.t.Logf("%s: fault %d, %s, by request %d",
				time.Since(began).Round(time.Second), logged+1, injected[logged], requests)
		}
		if ended(o.command) && !faults.diskIsFull() && o.finished() {
			break
		}
		admitted := o.admitted()
		if admitted > requests {
			requests, progressed = admitted, time.Now()
		} else if time.Since(progressed) > harness.Patience/2 {
			o.giveUp(services)
		}
	}
	o.result.Took = time.Since(began)
	o.result.Injected = faults.done()
	o.result.StoreDrops = int(faults.outage.dropped.Load())
	if len(o.result.Damaged) > 0 {
		// A running workflow does not go back for a job that it has finished with. Its next start does.
		o.machine.Run(o.args...).Expect(0)
		o.machine.Run("store", "check").Expect(0)
	}
	o.model.note(func(traffic *Traffic) { o.result.Traffic = *traffic })
	o.result.read(o.t, o.store, o.id)
	return o.result
}

func (o *operator) admitted() (requests int) {
	o.model.note(func(traffic *Traffic) { requests = len(traffic.Admitted) })
	return requests
}

// finished reports whether the command that has just ended completed the search. If not, it starts it again.
func (o *operator) finished() bool {
	result := o.command.Wait()
	run, err := results.Archive{Store: o.store}.Run(o.t.Context(), o.id)
	if result.Code == 0 && err == nil && run.StopReason != results.StopOperator {
		return true
	}
	_, message, failed := strings.Cut(result.Stderr, "guardsmith: ")
	if failed {
		o.result.Interruptions = append(o.result.Interruptions, message)
		o.t.Logf("the command ended with %d: %s", result.Code, message)
		assert.Contains(o.t, message, "fix:", "the command ended with %d and named no fix", result.Code)
		if strings.Contains(message, "store check --repair") {
			o.machine.Run("store", "check", "--repair").Expect(0)
			if o.repairedAt == o.admitted() && strings.Contains(message, "`guardsmith stop`") {
				o.machine.Run("stop", o.id)
			}
			o.repairedAt = o.admitted()
		}
	}
	time.Sleep(restartDelay)
	o.command = o.machine.Start(o.args...)
	return false
}

// reset reports whether Temporal took the request, which it cannot while it is down.
func (o *operator) reset() bool {
	ctx, cancel := context.WithTimeout(o.t.Context(), 10*time.Second)
	defer cancel()
	described, err := o.temporal.DescribeWorkflowExecution(ctx, o.id, "")
	if err != nil {
		return false
	}
	execution := &common.WorkflowExecution{
		WorkflowId: o.id,
		RunId:      described.GetWorkflowExecutionInfo().GetExecution().GetRunId(),
	}
	var tasks []int64
	events := o.temporal.GetWorkflowHistory(ctx, o.id, execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return false
		}
		if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			tasks = append(tasks, event.GetEventId())
		}
	}
	if len(tasks) == 0 {
		return false
	}
	_, err = o.temporal.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: execution, Reason: "a fault",
		WorkflowTaskFinishEventId: tasks[o.random.IntN(len(tasks))],
	})
	return err == nil
}

// damage cuts an object to half its length or to nothing, repairs the store, and runs the command again.
func (o *operator) damage() bool {
	ctx := o.t.Context()
	var keys []string
	var err error
	for next := len(o.result.Damaged); len(keys) == 0; next++ {
		keys, err = o.store.List(ctx, damageable[next%len(damageable)])
		require.NoError(o.t, err)
	}
	key := keys[o.random.IntN(len(keys))]
	data, err := o.store.Get(ctx, key)
	if err != nil {
		return false // A worker has just replaced it with another key.
	}
	o.model.forget(strings.TrimPrefix(key, results.RecordKey("")))
	require.NoError(o.t, o.store.Put(ctx, key, data[:o.random.IntN(2)*len(data)/2]))
	o.result.Damaged = append(o.result.Damaged, key)
	o.machine.Run("store", "check", "--repair").Expect(0)
	o.command.Kill()
	o.command = o.machine.Start(o.args...)
	return true
}

func (o *operator) giveUp(services []*service) {
	o.command.Kill()
	for _, service := range services {
		log := service.log()
		o.t.Logf("%v ended its log with:\n%s", service.args, log[max(0, len(log)-6000):])
	}
	status := o.machine.Run("status", o.id)
	o.t.Fatalf(
		"the search stands still after %q, with %q damaged.\nThe command printed:\n%s\nBefore that: %q\nIts status:\n%s%s",
		o.model.faults.done(), o.result.Damaged, o.command.Stderr(), o.result.Interruptions, status.Stdout, status.Stderr)
}
