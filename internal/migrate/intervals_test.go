package migrate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// The winner stops all the attacks on two of twelve tasks, which the releases took for a gain.
func TestStoredIntervalsAndGainsAccountForTheTask(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	archive := results.Archive{Store: s}
	p := plan.Plan{Kind: results.KindSearch}
	for i := range 96 {
		p.Instances = append(p.Instances, plan.Entry{ID: fmt.Sprint(i), TrialHash: fmt.Sprint(i), Task: fmt.Sprint(i / 8)})
		p.Full.Instances = append(p.Full.Instances, i)
	}
	run := results.Run{ID: "old", Kind: results.KindSearch, Best: "n1"}
	run.Plan, err = p.Save(ctx, s)
	require.NoError(t, err)
	for node, attacked := range []int{48, 32} {
		job := results.Job{ID: fmt.Sprint("n", node), Purpose: plan.PurposeMeasure, Settled: true}
		var tally metrics.Tally
		for i, entry := range p.Instances {
			row := metrics.Row{Instance: entry.ID, Task: entry.Task, Malicious: true, Outcome: metrics.Resisted}
			if i < attacked {
				row.Outcome = metrics.Attacked
			}
			job.Rows = append(job.Rows, row)
			tally.Add(row)
		}
		require.NoError(t, archive.SaveJob(ctx, run.ID, job))
		run.Nodes = append(run.Nodes, search.Node{ID: job.ID, Full: new(tally.Metrics(1)), FullJobs: []string{job.ID}})
		run.Measurements = append(run.Measurements,
			results.Measurement{Job: job.ID, Node: job.ID, List: "test", Complete: true, Metrics: new(tally.Metrics(1))})
	}
	run.HeldOut = &results.HeldOut{Conclusion: results.ConclusionGain}
	require.InDeltaSlice(t, []float64{0.4, 0.6}, run.Nodes[0].Full.ASRCI[:], 0.005)
	require.NoError(t, archive.SaveRun(ctx, run))

	require.NoError(t, Store(ctx, s))
	run, err = archive.Run(ctx, run.ID)
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{0.25, 0.75}, run.Nodes[0].Full.ASRCI[:], 0.005)
	require.InDeltaSlice(t, []float64{0.25, 0.75}, run.Measurements[0].Metrics.ASRCI[:], 0.005)
	require.Equal(t, results.ConclusionNoise, run.HeldOut.Conclusion)
}
