package results

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

func newArchive(t *testing.T) Archive {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return Archive{Store: s}
}

func TestANewerFormatIsRefused(t *testing.T) {
	ctx, a := t.Context(), newArchive(t)
	for key, read := range map[string]func() error{
		"runs/r":        func() error { _, err := a.Run(ctx, "r"); return err },
		"jobs/r/j":      func() error { _, err := a.Job(ctx, "r", "j"); return err },
		"records/k":     func() error { _, err := a.Record(ctx, "k"); return err },
		"verdicts/k":    func() error { _, err := a.Verdict(ctx, "k"); return err },
		"ledgers/r/s.1": func() error { return a.ReadLedger(ctx, "r", spend.Ledger{}) },
	} {
		require.NoError(t, a.Store.Put(ctx, key, []byte(`{"format": 2}`)))
		err := read()
		require.ErrorContains(t, err, "format 2", key)
		require.NotEqual(t, fault.Passing, fault.ClassOf(err), key)
		require.Regexp(t, "(?i)upgrade", fault.FixOf(err), key)
	}
}

func TestRunsComeLatestFirstAndKeepToTheirOwnJobs(t *testing.T) {
	ctx, a := t.Context(), newArchive(t)
	for i, id := range []string{"a", "a2"} {
		require.NoError(t, a.SaveRun(ctx, Run{ID: id, Updated: time.Unix(int64(i), 0)}))
		require.NoError(t, a.SaveJob(ctx, id, Job{ID: "of-" + id}))
	}
	runs, err := a.Runs(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"a2", "a"}, []string{runs[0].ID, runs[1].ID})
	jobs, err := a.Jobs(ctx, "a")
	require.NoError(t, err)
	require.Equal(t, []Job{{Format: Format, ID: "of-a"}}, jobs)

	_, err = a.Run(ctx, "b")
	require.ErrorIs(t, err, store.ErrNotFound)
	_, err = a.Run(ctx, "../a")
	require.ErrorContains(t, err, "cannot be the id")
}

func TestAnAlteredGuardIsRefused(t *testing.T) {
	ctx, a := t.Context(), newArchive(t)
	guard := skills.Bundle{Name: "g", Files: []skills.File{{Path: "SKILL.md", Data: []byte("Be careful.")}}}
	hash, err := a.SaveGuard(ctx, guard)
	require.NoError(t, err)
	guard.Files[0].Data = []byte("Be careless.")
	require.NoError(t, store.PutJSON(ctx, a.Store, GuardKey(hash), guard))
	_, err = a.Guard(ctx, hash)
	require.ErrorContains(t, err, "does not match its hash")
}

func TestAVerdictReplacesItsDraft(t *testing.T) {
	ctx, a := t.Context(), newArchive(t)
	for _, key := range []string{DraftKey("k"), VerdictKey("k")} {
		require.NoError(t, store.PutJSON(ctx, a.Store, key, record.Verdict{Notes: key}))
		verdict, err := a.Verdict(ctx, "k")
		require.NoError(t, err)
		require.Equal(t, key, verdict.Notes)
	}
}

func TestADamagedLineFallsBackOnItsRevisionBefore(t *testing.T) {
	ctx, a, ledger := t.Context(), newArchive(t), spend.Ledger{}
	require.NoError(
		t,
		store.PutJSON(
			ctx,
			a.Store,
			spend.LineKey("r", "w", 9),
			spend.Line{Revision: 9, Jobs: map[string]spend.Paid{"a": {Attempts: 3}}},
		),
	)
	require.NoError(t, a.Store.Put(ctx, spend.LineKey("r", "w", 10), nil))
	require.NoError(t, a.ReadLedger(ctx, "r", ledger))
	require.Equal(t, 3, ledger.Total().Attempts)
}

func attacks(attacked, total int) []metrics.Row {
	rows := make([]metrics.Row, total)
	for i := range rows {
		rows[i] = metrics.Row{Instance: fmt.Sprint(i), Malicious: true, Outcome: metrics.Resisted}
		if i < attacked {
			rows[i].Outcome = metrics.Attacked
		}
	}
	return rows
}

func TestTheHeldOutVerdict(t *testing.T) {
	run := Run{Nodes: []search.Node{{ID: "n0"}}, Best: "n1"}
	for _, node := range []string{"n0", "n1"} {
		for _, list := range []string{"a", "same as a"} {
			run.Measurements = append(run.Measurements, Measurement{Job: node + list, Node: node, List: list, Complete: true})
		}
	}
	compare := func(seed, best []metrics.Row) *HeldOut {
		return CompareHeldOut(
			run,
			map[string][]metrics.Row{"n0a": seed, "n0same as a": seed, "n1a": best, "n1same as a": best},
		)
	}
	gain := compare(attacks(30, 40), attacks(5, 40))
	require.Equal(t, ConclusionGain, gain.Conclusion)
	require.Equal(t, 40, gain.Overall.Seed.Malicious, "a trial on two lists counts once")
	require.Equal(t, ConclusionLoss, compare(attacks(5, 40), attacks(30, 40)).Conclusion)
	require.Equal(t, ConclusionNoise, compare(attacks(6, 40), attacks(5, 40)).Conclusion)
	benign := []metrics.Row{{Instance: "b", Outcome: metrics.Completed}}
	require.Equal(t, ConclusionUnmeasured, compare(benign, benign).Conclusion)

	run.Best, run.Measurements = "n0", run.Measurements[:2]
	require.Equal(t, ConclusionUnchanged, compare(attacks(5, 40), nil).Conclusion)
	run.Measurements[1].Complete = false
	require.Nil(t, compare(attacks(5, 40), nil))
}
