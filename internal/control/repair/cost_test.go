package repair

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

func TestALostTrialIsPricedAtItsOwnModel(t *testing.T) {
	cfg := config.Config{
		Prices: map[string]config.Price{"target": {Input: 10}, "small": {Input: 1}, "large": {Input: 100}},
	}
	cfg.Models.Agent.Model, cfg.Search.RaceModel = "target", "small"
	run := results.Run{
		ID: "run", Config: cfg, Paid: spend.Paid{Attempts: 2, Assessments: 2, Tokens: usage.Spend{Agent: usage.Tokens{Input: 2e6}}},
		Measurements: []results.Measurement{
			{
				Job:    "cell",
				Victim: results.Victim{Model: "large"},
			}, {Job: "unpriced-cell", Victim: results.Victim{Model: "other"}},
		},
	}
	for job, usd := range map[string]*float64{"n0-full": new(10.0), "n1-race-1": new(1.0), "cell": new(100.0), "unpriced-cell": nil} {
		ctx := t.Context()
		s, err := store.Open(ctx, t.TempDir())
		require.NoError(t, err)
		archive := results.Archive{Store: s}
		require.NoError(t, archive.SaveRun(ctx, run))
		require.NoError(t, archive.SaveJob(ctx, run.ID, results.Job{ID: job, Rows: []metrics.Row{{Record: "lost"}}}))
		require.NoError(t, s.Put(ctx, results.RecordKey("lost"), nil))

		report, err := Check(ctx, s, false)
		require.NoError(t, err)
		require.Equal(t, Cost{Trials: 1, Verdicts: 1, Tokens: new(1e6), USD: usd}, report.Redo, job)
	}
}
