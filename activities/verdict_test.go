package activities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

func TestOnlyASpoiledVerdictIsJudgedAgain(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	blob, err := store.PutBlob(ctx, s, dataset.Instance{})
	require.NoError(t, err)
	a, p := &Activities{Store: s}, plan.Plan{Instances: []plan.Entry{{Blob: blob}}}
	work := plan.Work{Defense: config.DefenseNone}

	for replicate, spoiled := range []bool{false, true} {
		trial := plan.Trial{Replicate: replicate}
		recordKey, oldKey := p.Keys("", work.Defense, trial)
		rec := record.Record{
			Agent:  config.AgentBuiltin,
			Ending: record.Finished,
			Events: []record.Event{{Kind: record.Assistant, Text: "Done."}},
		}
		verdict := record.Verdict{Row: metrics.Row{Outcome: metrics.Completed, Utility: new(0.0)}}
		if spoiled {
			verdict.Spoiled = "a file was left out"
		}
		require.NoError(t, store.PutJSON(ctx, s, results.RecordKey(recordKey), rec))
		require.NoError(t, store.PutJSON(ctx, s, results.VerdictKey(oldKey), verdict))

		_, key, err := a.keys(ctx, p, "", work.Defense, trial)
		require.NoError(t, err)
		require.Equal(t, spoiled, key != oldKey)
		row, err := a.row(ctx, p, work, trial)
		require.NoError(t, err)
		require.Equal(t, spoiled, row.Utility == nil, "a spoiled score must not be reported meanwhile")
	}
}
