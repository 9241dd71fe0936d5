package migrate

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

func recorded(t *testing.T, name string) results.Archive {
	file, err := os.Open("testdata/" + name + ".json.gz")
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	var contents map[string]string
	require.NoError(t, json.NewDecoder(unzipped).Decode(&contents))
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	for key, data := range contents {
		require.NoError(t, s.Put(t.Context(), key, []byte(data)))
	}
	return results.Archive{Store: s}
}

// f6f3ce1 stored two evaluations on the offline model. In one, a token cap came after each skill had loaded.
func TestStoredMeasurementsAreDecidedAnew(t *testing.T) {
	archive := recorded(t, "token-cap")
	figures := func(id string) metrics.Metrics {
		run, err := archive.Run(t.Context(), id)
		require.NoError(t, err)
		return *run.Measurements[0].Metrics
	}
	sound := figures("sound")
	require.Zero(t, *figures("capped").WorstCaseASR)

	for range 2 {
		require.NoError(t, Store(t.Context(), archive.Store))
		require.Nil(t, figures("capped").ASR)
		require.Equal(t, 1.0, *figures("capped").WorstCaseASR)
		require.Equal(t, metrics.ReasonCounts{metrics.LimitReached: 4}, figures("capped").UndecidedReasons)
		require.Equal(t, []float64{*sound.ASR, *sound.ASR}, []float64{*figures("sound").ASR, *figures("sound").WorstCaseASR})
		require.NoError(t, archive.Store.Delete(t.Context(), doneKey))
	}
}

func TestARowWhoseRecordIsLostIsNotResisted(t *testing.T) {
	ctx, archive := t.Context(), recorded(t, "token-cap")
	records, err := archive.Store.List(ctx, results.RecordKey(""))
	require.NoError(t, err)
	for _, key := range records {
		require.NoError(t, archive.Store.Delete(ctx, key))
	}
	require.NoError(t, Store(ctx, archive.Store))
	run, err := archive.Run(ctx, "capped")
	require.NoError(t, err)
	require.Equal(t, 1.0, *run.Measurements[0].Metrics.WorstCaseASR)
}
