package workflows_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflow/v1"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/internal/usage"
	"guardsmith/workflows"
)

// details is what Temporal's UI shows of the run.
func (b *bed) details() string {
	var metadata sdk.WorkflowMetadata
	if answer, err := b.client.QueryWorkflow(b.ctx, b.id, "", "__temporal_workflow_metadata"); err == nil {
		require.NoError(b, answer.Get(&metadata))
	}
	return metadata.GetCurrentDetails()
}

func TestAFirstEvaluationShowsItsSpendItsOutageAndItsTermination(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.on(config.RoleAgent, func(ctx context.Context, call testbed.Call) error {
		if call.Instance != "train-3" {
			return nil
		}
		usage.From(ctx).Waiting("the endpoint is down", time.Time{})
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return context.Canceled
	})
	b.start(b.searchPlan(small))
	b.until("the UI's details", func() bool {
		details := b.details()
		return strings.Contains(details, "3300 tokens") && strings.Contains(details, "3 trials run") &&
			strings.Contains(details, "the endpoint is down")
	})
	b.until("the stored wait", func() bool {
		run, _ := b.archive.Run(b.ctx, b.id)
		return len(run.Waits) > 0
	})

	asked := time.Now()
	view, err := operator.Run{Client: b.client, ID: b.id}.View(b.ctx)
	require.NoError(t, err)
	require.False(t, view.ElapsedAt.Before(asked), "the time left is worked out from a current clock")

	// It is the watch that stores a termination, and it starts afresh after each report.
	b.until("the watch", func() bool {
		described, _ := b.client.DescribeWorkflowExecution(b.ctx, b.id, "")
		return slices.ContainsFunc(described.GetPendingActivities(), func(pending *workflow.PendingActivityInfo) bool {
			return pending.GetActivityType().GetName() == "WatchPools" &&
				pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED
		})
	})
	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
	b.until("the stored phase", func() bool { return b.stored().Phase == results.PhaseTerminated })
}

func TestAnUnfinishedRunIsReadWithItsLedger(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.complete(b.evalPlan(3, "budget.trials=1"))
	gate := b.stall(config.RoleAgent, 1)
	b.start(b.evalPlan(3, "jobs=1"))
	gate.holds(1)
	b.until("the second start's trial", func() bool {
		run, err := runview.Run(b.ctx, b.archive, b.id)
		require.NoError(t, err)
		return run.Phase == results.PhaseMeasuring && run.Trials.Run == 1 && run.Paid.Tokens.Total() == 2*judgedTrial
	})
	gate.open()
	b.finish()
}

func TestTrialsThatAPauseKeptFromStartingAreNotUnassessed(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 2)
	b.start(b.evalPlan(8, "jobs=1"))
	gate.holds(1)
	b.until("two verdicts", func() bool { return b.ledger().Total().Assessments == 2 })
	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	b.statusWhen("the pause is published", func(s workflows.Status) bool { return len(s.Jobs) == 0 && s.Published })
	measurement := b.stored().Measurements[0]
	require.Equal(
		t,
		[]int{2, 0, 6},
		[]int{measurement.Metrics.Malicious, measurement.Metrics.Unassessed, measurement.Pending},
	)

	b.signal(workflows.SignalSkip, []string{"test-7", "tset-6"})
	status := b.statusWhen("a notice", func(s workflows.Status) bool { return s.Notice != "" })
	require.Equal(t, "a skip was ignored: the run has no instance tset-6", status.Notice)
	require.Equal(t, []string{"test-7"}, status.Skipped)
	b.signal(workflows.SignalStop, nil)
	b.finish()
}
