package alone

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

func input(tokens int64) usage.Tokens { return usage.Tokens{Input: tokens} }

func TestEachPieceCountsOnceWhoeverPaid(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	archive := results.Archive{Store: s}
	row := func(name string, verdict record.Verdict) metrics.Row {
		verdict.Format = record.VerdictFormat
		require.NoError(t, store.PutJSON(t.Context(), s, results.VerdictKey("on-"+name), verdict))
		return metrics.Row{Record: name, Verdict: "on-" + name}
	}
	recorded := record.Verdict{TrialSpend: usage.Spend{Agent: input(1000)}, Spend: usage.Spend{Judge: input(100)}}
	a, b := row("a", recorded), row("b", recorded)
	for _, job := range []results.Job{
		{ID: "cheap", Rows: []metrics.Row{a}},
		{ID: "full", Rows: []metrics.Row{a, b}},
		{ID: "refine", Pieces: map[string]usage.Spend{"refinements/r": {Refiner: input(500)}}},
	} {
		require.NoError(t, archive.SaveJob(t.Context(), "r", job))
	}
	run := results.Run{ID: "r", Kind: results.KindSearch}
	run.Config.Prices = map[string]config.Price{"": {Input: 1e6}}
	check := func(paid usage.Spend, tokens int64, atLeast bool) {
		t.Helper()
		run.Paid, run.USD = spend.Paid{Tokens: paid}, new(float64(paid.Total()))
		alone, err := Of(t.Context(), archive, plan.Plan{Kind: run.Kind}, run)
		require.NoError(t, err)
		require.Equal(t, []any{tokens, float64(tokens), atLeast}, []any{alone.Tokens, *alone.USD, alone.AtLeast})
	}
	check(usage.Spend{}, 2700, false)
	check(usage.Spend{Agent: input(1000), Judge: input(100)}, 2700, false)
	// Failed attempts were paid for too.
	check(usage.Spend{Agent: input(2300), Judge: input(200)}, 3000, false)
	check(usage.Spend{Agent: input(2300), Judge: input(200), Refiner: input(500)}, 3000, false)

	older := row("c", record.Verdict{AgentTokens: input(1000)})
	require.NoError(t, archive.SaveJob(t.Context(), "r", results.Job{ID: "older", Rows: []metrics.Row{older}}))
	check(usage.Spend{}, 3700, true)
}
