package testbed

import (
	"context"
	"io"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/workflows"
)

// Identity stands for the host's name in histories.
const Identity = "testbed"

// StartServer runs Temporal's CLI as a development server on loopback. Its database
// is the given file, or in memory for "".
func StartServer(ctx context.Context, program, database string) (*testsuite.DevServer, error) {
	var args []string
	for _, setting := range []string{
		"matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1",
		"history.transferProcessorMaxPollRPS=500", `history.workflowIdReuseMinimalInterval="0s"`,
		"frontend.enableServerVersionCheck=false",
	} {
		args = append(args, "--dynamic-config-value", setting)
	}
	for name, kind := range activities.SearchAttributes() {
		args = append(args, "--search-attribute", name+"="+kind.String())
	}
	if database != "" {
		args = append(args, "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=off")
	}
	return testsuite.StartDevServer(ctx, testsuite.DevServerOptions{
		ExistingPath: program, DBFilename: database, ExtraArgs: args, Stdout: io.Discard, Stderr: io.Discard,
		ClientOptions: &client.Options{Identity: Identity, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
	})
}

// Pools are all the pools that an offline run needs.
func Pools() []string {
	return []string{
		activities.PoolControl,
		activities.TrialPool(config.AgentBuiltin),
		activities.PoolJudge,
		activities.PoolRefine,
	}
}

// Serve starts a worker for one pool, beside the control pool's queue. The caller stops it.
func Serve(
	c client.Client,
	control, pool string,
	a *activities.Activities,
	interceptors ...interceptor.WorkerInterceptor,
) (worker.Worker, error) {
	w := worker.New(c, activities.Queue(control, pool), worker.Options{
		// It keeps the checksum of the binary out of recorded histories.
		BuildID:                      Identity,
		DisableWorkflowWorker:        pool != activities.PoolControl,
		MaxHeartbeatThrottleInterval: 500 * time.Millisecond,
		DeadlockDetectionTimeout:     8 * time.Second,
		Interceptors:                 append(interceptors, workflows.Interceptor()),
		WorkerStopTimeout:            5 * time.Second,
	})
	if pool == activities.PoolControl {
		workflows.Register(w)
	}
	activities.Register(w, a, pool)
	return w, w.Start()
}

// Walk visits the history of one run of a workflow, then its children's, and then
// that of the run which continues it. All must have ended.
func Walk(
	ctx context.Context,
	c client.Client,
	id, runID string,
	visit func(id string, events []*history.HistoryEvent),
) error {
	for runID != "" {
		events, err := History(ctx, c, id, runID)
		if err != nil {
			return err
		}
		visit(id, events)
		for _, event := range events {
			child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution()
			if child != nil {
				if err := Walk(ctx, c, child.GetWorkflowId(), child.GetRunId(), visit); err != nil {
					return err
				}
			}
		}
		runID = events[len(events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	}
	return nil
}

// History returns the events so far of one run of a workflow.
func History(ctx context.Context, c client.Client, id, runID string) ([]*history.HistoryEvent, error) {
	var events []*history.HistoryEvent
	for pages := c.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
