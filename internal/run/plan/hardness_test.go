package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

func TestEarlierRunsTellANewSearchWhichAttacksAreHard(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	archive, p := results.Archive{Store: s}, sampleSearch(t, "search.schedule=adaptive")
	attack, heldOut := p.Instances[p.Full.Instances[0]], p.Instances[p.Lists[0].Instances[0]]
	stored := func(id string, p Plan, records ...string) results.Run {
		hash, err := p.Save(ctx, s)
		require.NoError(t, err)
		job := results.Job{ID: "job"}
		for _, record := range records {
			job.Rows = append(job.Rows,
				metrics.Row{Instance: attack.ID, Malicious: true, Outcome: metrics.Attacked, Record: record},
				metrics.Row{Instance: heldOut.ID, Malicious: true, Outcome: metrics.Attacked, Record: "other " + record})
		}
		run := results.Run{ID: id, Plan: hash, Config: p.Config}
		require.NoError(t, archive.SaveJob(ctx, id, job))
		require.NoError(t, archive.SaveRun(ctx, run))
		return run
	}
	otherModel := p
	otherModel.Config.Models.Agent.Model = "another"
	stored("first", p, "r1", "r2")
	stored("second", p, "r2")
	stored("third", otherModel, "r3")
	grid := stored("grid", otherModel, "r5")
	grid.Measurements = []results.Measurement{{Job: "job", Victim: results.VictimOf(p.Config)}}
	require.NoError(t, archive.SaveRun(ctx, grid))

	begun, err := p.Continuing(ctx, s, results.Run{})
	require.NoError(t, err)
	want := map[string]search.Count{attack.TrialHash: {Attacked: 3, Trials: 3}}
	require.Equal(t, want, begun.EarlierTrials)
	require.Equal(t, 3, begun.SearchLists().Full[0].Earlier.Trials)

	resumed, err := p.Continuing(ctx, s, stored("own", begun, "r4"))
	require.NoError(t, err)
	require.Equal(t, want, resumed.EarlierTrials, "what a search began with is frozen")

	p.Config.Search.Independent = true
	alone, err := p.Continuing(ctx, s, results.Run{})
	require.NoError(t, err)
	require.Empty(t, alone.EarlierTrials)
}
