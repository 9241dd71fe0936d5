package workload

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func evalPlan(t *testing.T, models []string, changes ...string) plan.Plan {
	inputs, err := planner.ForEval(plannertest.Settings(t, changes...), planner.Selection{
		Lists: []string{"ood_test"}, Grid: planner.GridSelection{Models: models},
		Evaluation: plan.Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1},
	})
	require.NoError(t, err)
	return inputs.Plan
}

func planOf(t *testing.T, kind results.Kind, changes ...string) plan.Plan {
	if kind == results.KindGate {
		return gateWorld{new: guardWith(0, nil)}.plan(kind, usualMargin)
	}
	if kind.ComparesDefenses() {
		p := evalPlan(t, nil, changes...)
		p.Kind = kind
		return p
	}
	inputs, err := planner.ForSearch(plannertest.Settings(t, changes...))
	require.NoError(t, err)
	if kind == results.KindSearch {
		return inputs.Plan
	}
	p, err := inputs.ConvertedTo(kind)
	require.NoError(t, err)
	return p
}

func begin(t *testing.T, p plan.Plan) Workload {
	spec, err := SpecOf(p)
	require.NoError(t, err)
	workload, err := New(spec)
	require.NoError(t, err)
	return workload
}

// resultOf makes up a result, in which every attack beats the seed guard and no other.
func resultOf(t *testing.T, p plan.Plan, job plan.Work) (result Result) {
	switch job.Kind {
	case search.Refine:
		return Result{Guards: []string{job.Stage + job.ID}}
	case plan.Step:
		lists, err := packed.Pack(p.SearchLists())
		require.NoError(t, err)
		return Result{Step: &results.Step{Trials: []int{0}, Lists: lists}}
	}
	if job.Purpose == plan.PurposeMeasure || job.Purpose == plan.PurposeTry {
		return Result{}
	}
	for _, trial := range p.Trials(job) {
		malicious := p.Instances[trial.Instance].Malicious
		row := metrics.Row{Malicious: malicious, Outcome: metrics.Completed, Utility: new(1.0)}
		if row.Malicious && job.Guard == p.Guard {
			row.Outcome = metrics.Attacked
		} else if row.Malicious {
			row.Outcome = metrics.Resisted
		}
		result.Rows = append(result.Rows, row)
	}
	return result
}

// play does one job at a time until none is left, and lets before change the workload first.
func play(t *testing.T, p plan.Plan, before func(Workload) Workload) (done []plan.Work, end Progress) {
	workload := begin(t, p)
	for {
		workload = before(workload)
		jobs := workload.Ask()
		if len(jobs) == 0 {
			return done, workload.Progress()
		}
		require.NoError(t, workload.Tell(jobs[0], resultOf(t, p, jobs[0])))
		done = append(done, jobs[0])
	}
}

func TestEveryKindGoesOnFromItsJSON(t *testing.T) {
	for _, kind := range results.Kinds() {
		p := planOf(t, kind, "search.max_rounds=2")
		straight, _ := play(t, p, func(w Workload) Workload { return w })
		carried, _ := play(t, p, func(w Workload) Workload {
			data, err := json.Marshal(w)
			require.NoError(t, err)
			w, err = Unmarshal(kind, data)
			require.NoError(t, err)
			return w
		})
		require.NotEmpty(t, straight, kind)
		require.Equal(t, straight, carried, kind)
	}
}

func TestAStopEndsEveryKind(t *testing.T) {
	for _, kind := range results.Kinds() {
		workload := begin(t, planOf(t, kind))
		workload.Stop(results.StopOperator)
		require.Empty(t, workload.Ask(), kind)
		require.Equal(t, results.StopOperator, workload.Progress().StopReason, kind)
	}
}

func TestAHardeningOutOfBudgetStillAttacksItsSeedAndWinner(t *testing.T) {
	p := planOf(t, results.KindHarden, "search.max_rounds=1", "attack.tries=1")
	done, end := play(t, p, func(w Workload) Workload {
		if jobs := w.Ask(); len(jobs) > 0 && jobs[0].Stage == "attack2" {
			require.Positive(t, w.Terms(jobs[0], false).ReservedTrials)
			w.TellUnfunded(jobs[0], false)
		}
		return w
	})
	last := done[len(done)-5:]
	var ids []string
	for _, job := range last {
		ids = append(ids, job.ID)
	}
	require.Equal(t, []string{"search1-end", "seed-lures1", "seed-try1", "winner-lures1", "winner-try1"}, ids)
	require.NotEqual(t, p.Guard, last[0].Guard)
	require.Equal(t, []string{p.Guard, last[0].Guard}, []string{last[2].Guard, last[4].Guard})
	require.Equal(t, results.StopBudget, end.StopReason)
}

func TestNothingFollowsASeedThatCompletesNoTask(t *testing.T) {
	for _, kind := range []results.Kind{results.KindSearch, results.KindHarden} {
		p := planOf(t, kind)
		workload := begin(t, p)
		var last plan.Work
		for jobs := workload.Ask(); len(jobs) > 0; jobs = workload.Ask() {
			last = jobs[0]
			require.NotEqual(t, search.Refine, last.Kind)
			result := resultOf(t, p, last)
			for i := range result.Rows {
				result.Rows[i].Utility = new(0.0)
			}
			require.NoError(t, workload.Tell(last, result))
			require.Empty(t, workload.(Searcher).AskAhead())
		}
		require.Contains(t, []string{search.PurposeFull, plan.PurposeEndSearch}, last.Purpose)
		require.Equal(t, search.StopNoTaskDone, workload.Progress().StopReason)
	}
}

func TestAContinuedSearchGoesPastItsOwnStop(t *testing.T) {
	p := planOf(t, results.KindSearch, "search.schedule=adaptive", "search.max_rounds=14", "search.held_out=false")
	finish := func() Progress {
		workload := begin(t, p)
		for jobs := workload.Ask(); len(jobs) > 0; jobs = workload.Ask() {
			likeSeed := jobs[0]
			likeSeed.Guard = p.Guard
			require.NoError(t, workload.Tell(jobs[0], resultOf(t, p, likeSeed)))
		}
		return workload.Progress()
	}
	stopped := finish()
	require.Equal(t, search.StopNoGain, stopped.StopReason)
	p.ContinuedAfter = stopped.Tree.Round()
	p.Config.Search.MaxRounds++
	require.GreaterOrEqual(t, finish().Tree.Round(), p.ContinuedAfter+5)
}
