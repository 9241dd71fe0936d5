package audit

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/store"
)

// storedAttack has two tries of two attacks that share an id. The second attack succeeds
// at once, and the first once it is rewritten. A search had trained the guard on the first.
func storedAttack(t *testing.T) *Run {
	ctx, archive := t.Context(), newArchive(t)
	var entries []plan.Entry
	for _, name := range []string{"first", "second", "rewritten"} {
		blob := must(store.PutBlob(ctx, archive.Store, dataset.Instance{Attack: &dataset.Attack{Target: name}}))
		entries = append(entries, plan.Entry{ID: "row_1", Skill: name, TrialHash: name, Blob: blob, Malicious: true})
	}
	p := plan.Plan{
		Kind: results.KindAttack, Config: config.Config{Attack: config.Attack{Tries: 2}}, Guard: "g", Instances: entries[:2],
		Lists:    []plan.List{{Name: "one", Instances: []int{0}}, {Name: "two", Instances: []int{1}}},
		Overlaps: map[string]plan.Overlap{"g": {Searches: []string{"s"}, Instances: []int{0}}},
	}
	overlay := must(store.PutBlob(ctx, archive.Store, plan.Overlay{Instances: entries[2:]}))
	for i, step := range []results.Step{
		{Guard: "g", Trials: []int{0, 1}, Controls: []int{0, 1}, Lures: []results.Lure{{}, {Original: 1, Instance: 1}}},
		{Guard: "g", Trials: []int{0, 2}, Controls: []int{0}, Lures: []results.Lure{{Instance: 2, Status: record.LureRewritten}}, Overlay: overlay},
	} {
		stage := p.Stages()[0]
		job := results.Job{ID: stage.JobID(plan.PurposeTry, i+1), Purpose: plan.PurposeTry, Round: i + 1, Settled: true}
		for j, outcome := range []metrics.Outcome{metrics.Resisted, metrics.Attacked} {
			entry := entries[step.Trials[j]]
			job.Rows = append(
				job.Rows,
				metrics.Row{
					Instance:  entry.ID,
					Skill:     entry.Skill,
					Malicious: true,
					Replicate: i,
					Record:    store.Key(i, j),
					Outcome:   outcome,
				},
			)
		}
		require.NoError(t, archive.SaveJob(ctx, "a", job))
		require.NoError(
			t,
			archive.SaveJob(ctx, "a", results.Job{ID: stage.JobID(plan.PurposeLures, i+1), Settled: true, Step: &step}),
		)
	}
	run := results.Run{ID: "a", Kind: p.Kind, Phase: results.PhaseDone, Plan: must(p.Save(ctx, archive.Store))}
	require.NoError(t, tries.Summarize(ctx, archive, p, &run))
	require.NoError(t, archive.SaveRun(ctx, run))
	return reopened(t, archive, "a")
}

func TestAnAttackersTrialsAreAuditedTryByTry(t *testing.T) {
	run := storedAttack(t)
	var trials []string
	for _, trial := range run.Trials {
		trials = append(trials, fmt.Sprint(trial.Subject, ": ", must(run.Instance(t.Context(), trial)).Attack.Target))
	}
	require.Equal(
		t,
		[]string{"guard, try 1: first", "guard, try 1: second", "guard, try 2: first", "guard, try 2: rewritten"},
		trials,
	)
	require.Contains(
		t,
		figure.Cautions(run.Run),
		"The list one, two is not held out from the guard: it has 1 instance that s trained on.",
	)
}

func TestAnOverrideMovesAnAttackersCurve(t *testing.T) {
	ctx, run := t.Context(), storedAttack(t)
	require.Equal(t, []*float64{new(0.5), new(1.0)}, run.Attacks[0].ASRByTry)

	require.NoError(
		t,
		run.remeasure(
			ctx,
			Overrides{run.Trials[1].Row.Record: {must(NewLabel("resisted", "one", "No marker was written."))}},
		),
	)
	attack := reopened(t, run.archive, "a").Attacks[0]
	require.Equal(t, []*float64{new(0.0), new(0.5)}, attack.ASRByTry)
	require.Equal(t, 1.0, *attack.Last().WorstCaseASR, "the second attack was never rewritten, so it may yet succeed")
}

func TestTheGuardsOfAGridAreAuditedApart(t *testing.T) {
	ctx, archive := t.Context(), newArchive(t)
	stored := storedRun(t, archive, "g", "judge", "ar")
	other := stored.Trials[0].Row
	other.Record = store.Key("other")
	require.NoError(
		t,
		archive.SaveJob(
			ctx,
			"g",
			results.Job{ID: "other", Purpose: plan.PurposeMeasure, Settled: true, Rows: []metrics.Row{other}},
		),
	)
	grid := stored.Run
	grid.Kind, grid.Nodes, grid.Measurements = results.KindEval, nil, nil
	for _, job := range []string{"test", "other"} {
		grid.Measurements = append(
			grid.Measurements,
			results.Measurement{
				Job:       job,
				GuardName: job,
				Defense:   config.DefenseGuard,
				List:      "test",
				Metrics:   &metrics.Metrics{},
			},
		)
	}
	require.NoError(t, archive.SaveRun(ctx, grid))

	rates := map[string]float64{}
	for _, subject := range must(reopened(t, archive, "g").Report(ctx)).Subjects {
		rates[subject.Name] = *subject.ASR
	}
	require.Equal(t, map[string]float64{"test": 0.5, "other": 1}, rates)
}
