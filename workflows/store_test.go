package workflows_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workers"
	"guardsmith/workflows"
)

func TestALastingStoreFaultInPrepareOrPublishWaitsForAnOperator(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.store.lasting.Store(true)
	b.store.fail("runs/")
	b.start(b.evalPlan(1))
	require.Equal(t, "prepare", b.trouble().Job)

	b.on(config.RoleJudge, func(context.Context, testbed.Call) error { b.store.fail("runs/"); return nil })
	b.store.recover()
	b.signal(workflows.SignalRetry, nil)
	trouble := b.trouble()
	require.Equal(t, []string{"publish", "the store refuses access"}, []string{trouble.Job, trouble.Cause})

	b.store.recover()
	b.signal(workflows.SignalRetry, nil)
	require.True(t, b.finish().Published)
	require.True(t, b.stored().Measurements[0].Complete)
}

func TestARetryReachesAPublishThatIsAboutToFail(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.store.lasting.Store(true)
	b.store.onRefusal = func() {
		b.store.recover()
		assert.NoError(t, b.client.SignalWorkflow(b.ctx, b.id, "", workflows.SignalRetry, nil))
	}
	b.on(config.RoleJudge, func(context.Context, testbed.Call) error { b.store.fail("runs/"); return nil })
	b.start(b.evalPlan(1))
	b.endsWithoutWaiting()
	require.EqualValues(t, 1, b.store.refused.Load())
}

func TestStopEndsARunWhoseStoreIsDown(t *testing.T) {
	t.Parallel()
	t.Run("in Prepare", func(t *testing.T) {
		t.Parallel()
		b := newBed(t)
		b.store.fail("runs/")
		b.start(b.evalPlan(1))
		b.until("a refusal", func() bool { return b.store.refused.Load() > 0 })
		b.signal(workflows.SignalStop, nil)
		_, err := b.result()
		require.ErrorContains(t, err, "stopped before the run's inputs could be read")
	})
	t.Run("in Publish", func(t *testing.T) {
		t.Parallel()
		b := newBed(t)
		b.on(config.RoleJudge, func(context.Context, testbed.Call) error { b.store.fail("runs/"); return nil })
		p := b.evalPlan(1)
		b.start(p)
		b.until("a refusal", func() bool { return b.store.refused.Load() > 0 })
		b.signal(workflows.SignalStop, nil)
		status, err := b.result()
		require.NoError(t, err)
		require.False(t, status.Published)
		require.Contains(t, status.Notice, "the results are not published")

		b.store.recover()
		require.Equal(t, results.Trials{Run: 1}, b.complete(p).Trials)
	})
}

func TestServeFindsTheOpenRunsOfEveryKind(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Pools()...)
	for _, kind := range []results.Kind{results.KindSearch, results.KindEval, results.KindAttack, results.KindHarden, results.KindGenerate} {
		run := operator.Run{Client: b.client, ID: fmt.Sprint(b.id, "-", kind)}
		_, err := run.Start(b.ctx, kind, "", b.queue, "")
		require.NoError(t, err)
		b.until("the listing of "+run.ID, func() bool {
			running, _ := operator.Running(b.ctx, b.client)
			return running[run.ID] == b.queue
		})
	}
}

func TestOpenRunsLeaveTheControlPoolItsSlots(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Pools()...)
	tools := workers.NewToolbox(b.store, t.TempDir(), b.activities.Getenv, nil)
	defer tools.Close()
	w, err := workers.Start(b.ctx, b.client, workers.Options{
		Queue: b.queue, Pools: workers.Pools{Control: 1}, Store: b.store, Tools: tools, Spool: t.TempDir(), Drain: time.Second, Logger: zap.NewNop(),
	})
	require.NoError(t, err)
	defer w.Stop()
	input := workflows.Input{Plan: b.save(b.evalPlan(1))}
	var runs []operator.Run
	for i := range 2 {
		run := operator.Run{Client: b.client, ID: fmt.Sprint(b.id, "-", i)}
		_, err := b.client.ExecuteWorkflow(
			b.ctx,
			client.StartWorkflowOptions{ID: run.ID, TaskQueue: b.queue},
			"Measure",
			input,
		)
		require.NoError(t, err)
		b.until("a queued trial", func() bool {
			view, _ := run.View(b.ctx)
			return len(view.Evaluations) > 0 && view.Evaluations[0].Running > 0
		})
		runs = append(runs, run)
	}
	for _, run := range runs {
		require.NoError(t, run.Signal(b.ctx, workflows.SignalStop, nil))
		status, err := run.Result(b.ctx)
		require.NoError(t, err)
		require.True(t, status.Published)
	}
}
