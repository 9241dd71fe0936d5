package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

func TestAResumedSearchKeepsItsVersion(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	resume := func(version search.Version) (Plan, error) {
		hash, err := Plan{Kind: results.KindSearch, SearchVersion: version}.Save(t.Context(), s)
		require.NoError(t, err)
		return Plan{Kind: results.KindSearch, SearchVersion: search.LatestVersion}.Continuing(t.Context(), s, results.Run{ID: "earlier", Plan: hash})
	}

	p, err := resume(search.Version1)
	require.NoError(t, err)
	require.Equal(t, search.Version1, p.SearchVersion)

	_, err = resume(search.LatestVersion + 1)
	require.ErrorContains(t, err, "this Guardsmith knows up to")

	p, err = Plan{Kind: results.KindSearch}.Continuing(t.Context(), s, results.Run{})
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)
}

func TestASearchThatLostItsPlanGoesOn(t *testing.T) {
	inputs, err := ForSearch(settings(t))
	require.NoError(t, err)
	ctx, archive := t.Context(), results.Archive{Store: folder(t)}
	for release, version := range map[string]search.Version{"": search.Version1, "later": search.LatestVersion} {
		run := results.Run{
			ID: "lost", Kind: results.KindSearch, Version: release, Identity: inputs.Identity(), Plan: "gone",
		}
		require.NoError(t, archive.SaveRun(ctx, run))
		_, err := inputs.Resume(ctx, archive, run.ID)
		require.NoError(t, err)
		p, err := inputs.Continuing(ctx, archive.Store, run)
		require.NoError(t, err)
		require.Equal(t, version, p.SearchVersion)
	}
}
