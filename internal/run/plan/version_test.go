package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func TestASearchGoesOnOnlyByRulesThatGrowItsTreeAgain(t *testing.T) {
	s := folder(t)
	resume := func(version search.Version, schedule string) (Plan, error) {
		begun := Plan{Kind: results.KindSearch, SearchVersion: version}
		begun.Config.Search = config.Search{Strategy: config.StrategyMCTS, Schedule: schedule}
		hash, err := begun.Save(t.Context(), s)
		require.NoError(t, err)
		return Plan{Kind: results.KindSearch}.Continuing(t.Context(), s, results.Run{ID: "earlier", Plan: hash})
	}

	p, err := resume(0, config.ScheduleFixed)
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)

	_, err = resume(0, config.ScheduleAdaptive)
	require.Contains(t, fault.FixOf(err), "--guard earlier:best")

	_, err = resume(search.LatestVersion+1, config.ScheduleFixed)
	require.ErrorContains(t, err, "this Guardsmith knows up to")

	p, err = Plan{Kind: results.KindSearch}.Continuing(t.Context(), s, results.Run{})
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)
}

func TestASearchThatLostItsPlanGoesOn(t *testing.T) {
	inputs, err := ForSearch(settings(t))
	require.NoError(t, err)
	ctx, archive := t.Context(), results.Archive{Store: folder(t)}
	run := results.Run{ID: "lost", Kind: results.KindSearch, Identity: inputs.Identity(), Plan: "gone"}
	require.NoError(t, archive.SaveRun(ctx, run))
	_, err = inputs.Resume(ctx, archive, run.ID)
	require.NoError(t, err)
	p, err := inputs.Continuing(ctx, archive.Store, run)
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)
}
