package pastruns

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// grow runs a search whose results depend on the work alone, and stops it after so many jobs.
func grow(p plan.Plan, jobs int) results.Run {
	tree := search.New(search.LatestVersion, p.Config.Search, p.Config.RandomSeed, p.SearchLists(), p.Guard)
	for ; jobs > 0 && tree.StopReason() == ""; jobs-- {
		job := tree.Ask()[0]
		if job.Kind == search.Refine {
			tree.TellRefinement(job.ID, []string{store.Key(job.ID, job.Guard, 0), store.Key(job.ID, job.Guard, 1)})
			continue
		}
		var rows []metrics.Row
		for _, trial := range p.Trials(plan.Work{Job: job}) {
			row := metrics.Row{Malicious: p.Instances[trial.Instance].Malicious, Outcome: metrics.Completed}
			row.Replicate, row.Utility = trial.Replicate, new(1.0)
			if row.Malicious {
				row.Outcome = metrics.Resisted
			}
			if row.Malicious && store.Key(job.Guard, trial) < max("4", job.Guard) {
				row.Outcome = metrics.Attacked
			}
			rows = append(rows, row)
		}
		tree.TellEvaluation(job.ID, rows)
	}
	best, _ := tree.Best()
	return results.Run{
		Config: p.Config, Nodes: tree.Nodes(), Best: best.ID, Round: tree.Round(), StopReason: tree.StopReason(),
	}
}

func TestSmallerLimitsNeverShortenASearch(t *testing.T) {
	const all = 10_000
	for _, method := range []string{"search.schedule=fixed", "search.schedule=adaptive", "search.strategy=pool"} {
		for _, parallel := range []string{"search.parallel=1", "search.parallel=3"} {
			long := plannertest.SampleSearch(t, method, parallel, "search.k=2", "search.asr_target=0",
				"search.max_rounds=9", "search.max_full_evals=10")
			for _, jobs := range []int{2, 5, 9, 14, 20, 27, all} {
				stored := grow(long, jobs)
				for _, limits := range [][2]int{{1, 10}, {9, 1}, {2, 2}} {
					name, short := fmt.Sprint(method, parallel, jobs, limits), long
					short.Config.Search.MaxRounds, short.Config.Search.MaxFullEvals = limits[0], limits[1]
					again := grow(keepingProgress(short, stored), all)
					if stored.StopReason != "" {
						require.Equal(t, stored, again, name)
					}
					for _, node := range stored.Nodes {
						kept, _ := again.Node(node.ID)
						require.Equal(t, node.Guard, kept.Guard, name)
						require.False(t, node.Full != nil && kept.Full == nil, name)
					}
				}
			}
		}
	}
}

func TestASmallerLimitStillSparesTheRoundsThatHaveNotBegun(t *testing.T) {
	stored := grow(plannertest.SampleSearch(t, "search.k=2", "search.asr_target=0", "search.max_rounds=9"), 3)
	short := plannertest.SampleSearch(t, "search.k=2", "search.asr_target=0", "search.max_rounds=4")
	require.Equal(t, short, keepingProgress(short, stored))
}

func TestARepeatedSearchKeepsItsHeldOutFigures(t *testing.T) {
	stored := grow(plannertest.SampleSearch(t, "search.max_rounds=1", "search.held_out_repeats=3"), 10_000)
	stored.HeldOut = &results.HeldOut{}
	again := keepingProgress(plannertest.SampleSearch(t, "search.max_rounds=1", "search.held_out=false"), stored)
	require.Equal(t, stored.Config.Search, again.Config.Search)
	require.Contains(t, again.Notes, raisedLimitsNote)

	longer := plannertest.SampleSearch(t, "search.max_rounds=2", "search.held_out=false")
	require.Equal(t, longer, keepingProgress(longer, stored), "another winner's held-out trials were not asked for")
}
