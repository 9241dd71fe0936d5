package workflows_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/testkit/testbed"
)

func TestSearchGrowsATreeAndMeasuresItsWinner(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	finished := make(chan string, 10)
	b.activities.Finished = func(_ context.Context, id string) { finished <- id }
	status := b.complete(b.searchPlan(small))

	require.Equal(t, search.StopMaxRounds, status.StopReason)
	require.Equal(t, results.Trials{Run: smallTrials}, status.Trials)
	require.Equal(
		t,
		[]int{smallTrials, smallTrials, 1},
		[]int{status.Paid.Attempts, status.Paid.Assessments, status.Paid.Refinements},
	)
	require.Nil(t, status.USD, "no price is known")
	require.Less(t, *status.Best.ASR, *status.Seed.ASR)
	require.Len(t, finished, 1)
	require.Equal(t, b.id, <-finished)

	run := b.stored()
	require.Len(t, run.Nodes, 3)
	require.Equal(t, status.Best.Node, run.Best)
	require.Len(t, run.Measurements, 2)
	require.Equal(t, 2, run.HeldOut.Overall.Best.Malicious)
	note, err := b.archive.Note(b.ctx, b.id, status.Best.Guard)
	require.NoError(t, err)
	require.NotEmpty(t, note.Hypothesis)

	described, err := b.client.DescribeWorkflowExecution(b.ctx, b.id, "")
	require.NoError(t, err)
	var phase string
	attribute := described.GetWorkflowExecutionInfo().GetSearchAttributes().GetIndexedFields()[activities.AttributePhase]
	require.NoError(t, converter.GetDefaultDataConverter().FromPayload(attribute, &phase))
	require.Equal(t, "done", phase)
}

func TestMeasureCoversEachListUnderEachDefence(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	p := b.evalPlan(4, "prices.simulated.input=2", "prices.simulated.output=8")
	p.Evaluation = plan.Evaluation{Defenses: []string{config.DefenseNone, config.DefenseGuard}, Repeats: 2}
	p.Lists = append(p.Lists, plan.List{Name: "half", Instances: p.Lists[0].Instances[:2]})
	status := b.complete(p)

	require.Equal(t, results.Trials{Run: 16, Reused: 8}, status.Trials, "the second list is part of the first")
	require.InDelta(t, 16*1100*2/1e6, *status.USD, 1e-12)
	measurements := b.stored().Measurements
	require.Len(t, measurements, 4)
	for _, m := range measurements {
		require.True(t, m.Complete)
		require.Equal(t, map[string]int{"test": 6, "half": 4}[m.List], m.Metrics.Malicious)
	}
}

func TestTwinInstancesInOneListArePaidForOnce(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	p := b.evalPlan(1)
	twin := p.Instances[0]
	twin.ID = "twin"
	p.Instances, p.Lists[0].Instances = append(p.Instances, twin), []int{0, 1}
	b.on("", func(context.Context, testbed.Call) error { time.Sleep(200 * time.Millisecond); return nil })
	require.Equal(t, results.Trials{Run: 1, Reused: 1}, b.complete(p).Trials)
}

func TestTheTreeDoesNotDependOnTiming(t *testing.T) {
	t.Parallel()
	for _, settings := range [][]string{
		{"search.max_rounds=3", "search.parallel=2"},
		{"search.max_rounds=2", "search.strategy=pool"},
	} {
		t.Run(strings.Join(settings, " "), func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.on("", func(_ context.Context, call testbed.Call) error {
				time.Sleep(time.Duration(call.Key[0]%8) * 25 * time.Millisecond)
				return nil
			})
			b.complete(b.searchPlan(small, append(settings, "jobs=5")...))
			b.requireSameTree(undisturbed(t, small, settings...))
		})
	}
}

func TestLaterStartsPayOnlyForWhatIsNew(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	first := b.complete(b.searchPlan(small))

	again := b.complete(b.searchPlan(small, "jobs=7"))
	require.Equal(t, results.Trials{Reused: smallTrials}, again.Trials)
	require.Equal(t, first.Paid, again.Paid)
	b.requireSameTree(undisturbed(t, small))

	longer := b.complete(b.searchPlan(small, "search.max_rounds=2"))
	want := undisturbed(t, small, "search.max_rounds=2")
	b.requireSameTree(want)
	require.Equal(t, b.trials()-smallTrials, longer.Trials.Run)
	require.Equal(t, want.Trials.Run, longer.Trials.Run+longer.Trials.Reused)

	require.Zero(t, b.complete(b.searchPlan(small, "search.held_out=false")).Trials.Run)
	b.requireSameTree(want)
}

func TestANewJudgeRunsNoTrial(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.complete(b.evalPlan(4))
	b.id += "-again"
	b.start(b.evalPlan(4, "judge.votes=3"))
	status, err := b.result()
	require.NoError(t, err)
	require.Equal(t, results.Trials{Reused: 4}, status.Trials)
	require.Equal(t, int64(4*testbed.AssessmentTokens), status.Tokens)
	require.Equal(t, 4, b.trials())
}

func TestHeldOutInstancesNeverReachTheRefiner(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	// The second start refines while the store holds the first one's held-out verdicts.
	b.complete(b.searchPlan(small))
	b.complete(b.searchPlan(small, "search.max_rounds=2"))

	refinements := slices.DeleteFunc(b.calls, func(call testbed.Call) bool { return call.Request == nil })
	require.Len(t, refinements, 2)
	for depth, call := range refinements {
		var found, training []string
		for _, finding := range call.Request.Findings {
			found = append(found, finding.Instance.ID)
		}
		for _, instance := range call.Request.Training {
			training = append(training, instance.ID)
		}
		require.Equal(t, []string{"train-0", "train-1", "train-2", "train-3"}, training)
		require.ElementsMatch(t, training, found)
		require.Equal(t, depth, len(slices.DeleteFunc(call.Request.Edits, func(e refine.Edit) bool { return !e.Kept })))
	}
}

func TestImportedRowsNeedNoPoolButControl(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Pools()[1:]...)
	p := b.searchPlan(small, "search.skip_refine=true", "budget.trials=1")
	p.Imported = []metrics.Row{
		{
			Instance:  "a",
			Malicious: true,
			Outcome:   metrics.Attacked,
		}, {Instance: "b", Malicious: true, Outcome: metrics.Resisted},
	}
	status := b.complete(p)
	require.Equal(t, 0.5, *status.Seed.ASR)
	require.Equal(t, search.StopSkipRefine, status.StopReason)
}
