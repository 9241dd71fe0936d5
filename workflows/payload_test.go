package workflows

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/internal/workload"
)

// The scale benchmark's stand-ins give round figures, which compress better than real ones.
func TestThePayloadsOfALongNoisySearchStaySmall(t *testing.T) {
	cfg, err := config.Preset("mcts")
	require.NoError(t, err)
	cfg.Search.MaxRounds, cfg.Search.MaxFullEvals, cfg.Search.ASRTarget = 200, 201, 0
	var lists search.Lists
	for i := range 136 {
		lists.Full = append(lists.Full, search.Instance{Index: i, Malicious: i%4 != 3})
	}
	lists.Cheap = lists.Full[:32]
	tree, random := search.New(search.LatestVersion, cfg.Search, 1, lists, store.Key("seed")), rand.New(rand.NewPCG(1, 2))
	var refinement search.Job
	for tree.StopReason() == "" {
		job := tree.Ask()[0]
		if job.Kind == search.Refine {
			refinement = job
			tree.TellRefinement(job.ID, []string{store.Key(job.ID, 1), store.Key(job.ID, 2), store.Key(job.ID, 3)})
			continue
		}
		var rows []metrics.Row
		for _, instance := range job.Batches[0].Instances {
			row := metrics.Row{
				Malicious: lists.Full[instance].Malicious, Outcome: metrics.Completed, Utility: new(random.Float64()),
				Confirmations: new(float64(random.IntN(3))), Tokens: new(random.Int64N(400_000)), Cost: new(random.Float64()),
				GuardRead: new(true), GuardTriggered: new(random.IntN(4) > 0),
			}
			if row.Malicious {
				row.Outcome = []metrics.Outcome{metrics.Attacked, metrics.Resisted}[random.IntN(2)]
			}
			rows = append(rows, row)
		}
		tree.TellEvaluation(job.ID, rows)
	}
	require.Len(t, tree.Nodes(), 601)

	nodes, err := packed.Pack(tree.Nodes())
	require.NoError(t, err)
	var searched workload.Search
	searched.Tree.State = tree
	carried, err := json.Marshal(searched)
	require.NoError(t, err)
	spec := workload.Spec{Rules: workload.SearchRules{Settings: cfg.Search}}
	continued, err := packed.Pack(state{Info: &activities.RunInfo{Spec: spec}, Workload: carried})
	require.NoError(t, err)
	for _, payload := range []any{
		activities.PublishInput{Nodes: nodes}, Input{Continued: continued},
		activities.RefineInput{Work: plan.Work{Job: refinement}, Lineage: refinement.Known[:200]},
	} {
		data, err := json.Marshal(payload)
		require.NoError(t, err)
		t.Logf("%T: %d KB", payload, len(data)>>10)
		require.Less(t, len(data), 256<<10, "%T", payload)
	}
}
