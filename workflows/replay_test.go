package workflows_test

import (
	"context"
	"encoding/json"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

var recordLabel = flag.String(
	"record",
	"",
	"add today's histories and store to testdata, under a `label` that sorts after the others",
)

// recording is the history of one run of a workflow.
type recording struct {
	ID      string          `json:"id"`
	History json.RawMessage `json:"history"`
}

func recordings(t *testing.T, folder string) []string {
	files, err := filepath.Glob(filepath.Join("testdata", folder, "*.json.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

func load[T any](t *testing.T, file string) T {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	value, err := packed.Value[T](data).Unpack()
	require.NoError(t, err)
	return value
}

// keep adds a file to testdata. It never replaces one, since what users have stored does not change either.
func keep[T any](t *testing.T, folder, name string, value T) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	host, _ := os.Hostname()
	here, _ := os.Getwd()
	require.NotContains(t, string(text), host+":")
	require.NotContains(t, string(text), filepath.Dir(here))
	require.NotContains(t, string(text), filepath.Dir(t.TempDir()))

	data, err := packed.Pack(value)
	require.NoError(t, err)
	file := filepath.Join("testdata", folder, name+".json.gz")
	require.NoFileExists(t, file)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o777))
	require.NoError(t, os.WriteFile(file, data, 0o666))
}

// A failure here means that the change would jam searches that are running. Change
// workflows.Marker, so that those are restarted from the store, and record the histories again.
func TestRecordedHistoriesReplay(t *testing.T) {
	if *recordLabel != "" {
		t.Run("record", recordHistories)
	}
	t.Parallel()
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	require.NoError(t, err)
	workflows.Register(replayer)
	types := map[string]bool{}
	for _, file := range recordings(t, "histories") {
		for i, recorded := range load[[]recording](t, file) {
			var events history.History
			require.NoError(t, temporalproto.CustomJSONUnmarshalOptions{}.Unmarshal(recorded.History, &events))
			types[events.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()] = true
			err := replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &events,
				worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: recorded.ID}})
			require.NoError(t, err, "%s, history %d (%s)", file, i, recorded.ID)
		}
	}
	require.Equal(
		t,
		map[string]bool{"Search": true, "Measure": true, "Evaluate": true, "Attack": true, "Harden": true, "Generate": true},
		types,
	)
}

// scenarios take the workflows down their branches. Each returns the run to record from.
var scenarios = map[string]func(*bed) string{
	"steered-search": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 0)
		first := b.start(b.searchPlan(small, "budget.tokens=1000000", "budget.time=1h"))
		gate.holds(1)
		b.signal(workflows.SignalPause, nil)
		b.drained("n0-full")
		gate.open()
		b.idleIn("paused")
		b.on(config.RoleRefiner, refuseKey)
		b.signal(workflows.SignalResume, nil)
		b.trouble()
		b.mend()
		_, err := b.raise(workflows.Raise{MaxRounds: 2})
		require.NoError(b, err)
		return first
	},
	"continued-search": func(b *bed) string {
		gate := b.stall(config.RoleRefiner, 0)
		first := b.start(b.searchPlan(small, "search.parallel=2", "search.max_rounds=2"))
		gate.holds(1)
		b.lengthenHistory()
		gate.open()
		return first
	},
	"budgeted-race": func(b *bed) string {
		return b.start(
			b.searchPlan(small, "search.schedule=adaptive", "search.k=1", "search.max_rounds=9", "budget.trials=16"),
		)
	},
	"cancelled-pool": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 8)
		first := b.start(b.searchPlan(small, "search.strategy=pool", "search.max_rounds=3"))
		gate.holds(1)
		require.NoError(b, b.client.CancelWorkflow(b.ctx, b.id, ""))
		gate.open()
		return first
	},
	"skipping-measure": func(b *bed) string {
		b.on(config.RoleJudge, func(_ context.Context, call testbed.Call) error {
			if call.Instance == "test-4" {
				return fault.New(fault.Blocked, "the key was refused")
			}
			return nil
		})
		first := b.start(b.evalPlan(5, "judge.max_unassessed=0.2"))
		b.trouble()
		b.signal(workflows.SignalSkip, "test-4")
		return first
	},
	"reset-to-start": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 0)
		b.start(b.evalPlan(3, "budget.time=1h"))
		gate.holds(1)
		b.signal(workflows.SignalPause, nil)
		b.signal(workflows.SignalResume, nil)
		b.reset(b.id, resetPoints[0])
		gate.open()
		return b.currentRun(b.id)
	},
	"reset-measure": func(b *bed) string {
		gate := b.stall(config.RoleAgent, 0)
		b.start(b.evalPlan(3))
		gate.holds(2)
		run := b.reset(b.id, point{false, childAsked})
		b.drained("guard-list1-test")
		gate.open()
		return run
	},
}

func recordHistories(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { recordHistory(t, name, newBedWithShortPages(t), scenario) })
	}
	for kind, start := range startsOf {
		t.Run(string(kind), func(t *testing.T) { recordHistory(t, string(kind), newAttackBed(t, 1, 10), start) })
	}
}

func recordHistory(t *testing.T, name string, b *bed, scenario func(*bed) string) {
	first := scenario(b)
	b.finish()
	var recorded []recording
	require.NoError(t, testbed.Walk(b.ctx, b.client, b.id, first, func(id string, events []*history.HistoryEvent) {
		for _, event := range events {
			// A sticky queue is named after its host.
			if queue := event.GetWorkflowTaskScheduledEventAttributes().GetTaskQueue(); queue.GetKind() == enums.TASK_QUEUE_KIND_STICKY {
				queue.Name = testbed.Identity
			}
		}
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history.History{Events: events})
		require.NoError(t, err)
		recorded = append(recorded, recording{id, data})
	}))
	keep(t, "histories", *recordLabel+"-"+name, recorded)
}
