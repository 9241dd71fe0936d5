package pastruns

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func TestEarlierRunsTellANewSearchWhichAttacksAreHard(t *testing.T) {
	ctx, s := t.Context(), plannertest.EmptyStore(t)
	archive, p := results.Archive{Store: s}, plannertest.SampleSearch(t, "search.schedule=adaptive")
	attack, heldOut := p.Instances[p.Full.Instances[0]], p.Instances[p.Lists[0].Instances[0]]
	stored := func(id string, p plan.Plan, records ...string) results.Run {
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

	begun, err := Continuing(ctx, s, p, results.Run{})
	require.NoError(t, err)
	want := map[string]search.Count{attack.TrialHash: {Attacked: 3, Trials: 3}}
	require.Equal(t, want, begun.EarlierTrials)
	require.Equal(t, 3, begun.SearchLists().Full[0].Earlier.Trials)

	resumed, err := Continuing(ctx, s, p, stored("own", begun, "r4"))
	require.NoError(t, err)
	require.Equal(t, want, resumed.EarlierTrials, "what a search began with is frozen")

	p.Config.Search.Independent = true
	alone, err := Continuing(ctx, s, p, results.Run{})
	require.NoError(t, err)
	require.Empty(t, alone.EarlierTrials)
}

func TestHardnessStaysWithTheModelThatShowedIt(t *testing.T) {
	ctx, s, p := t.Context(), plannertest.EmptyStore(t), plannertest.RacingSearch(t)
	archive, attack := results.Archive{Store: s}, p.Instances[p.Full.Instances[0]]
	hash, err := p.Save(ctx, s)
	require.NoError(t, err)
	require.NoError(t, archive.SaveRun(ctx, results.Run{ID: "earlier", Kind: p.Kind, Plan: hash, Config: p.Config}))
	for job, outcome := range map[string]metrics.Outcome{"n0-full": metrics.Resisted, "n0-race-0": metrics.Attacked} {
		row := metrics.Row{Instance: attack.ID, Malicious: true, Outcome: outcome, Record: job}
		require.NoError(t, archive.SaveJob(ctx, "earlier", results.Job{ID: job, Rows: []metrics.Row{row}}))
	}
	for raceModel, attacked := range map[string]int{"small@other": 1, "": 0} {
		p.Config.Search.RaceModel = raceModel
		begun, err := Continuing(ctx, s, p, results.Run{})
		require.NoError(t, err)
		require.Equal(
			t,
			map[string]search.Count{attack.TrialHash: {Attacked: attacked, Trials: 1}},
			begun.EarlierTrials,
			raceModel,
		)
	}
}
