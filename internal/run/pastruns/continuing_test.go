package pastruns

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func TestASearchGoesOnOnlyByRulesThatGrowItsTreeAgain(t *testing.T) {
	s := plannertest.EmptyStore(t)
	resume := func(version search.Version, schedule string) (plan.Plan, error) {
		begun := plan.Plan{Kind: results.KindSearch, SearchVersion: version}
		begun.Config.Search = config.Search{Strategy: config.StrategyMCTS, Schedule: schedule}
		hash, err := begun.Save(t.Context(), s)
		require.NoError(t, err)
		return Continuing(t.Context(), s, plan.Plan{Kind: results.KindSearch}, results.Run{ID: "earlier", Plan: hash})
	}

	p, err := resume(0, config.ScheduleFixed)
	require.NoError(t, err)
	require.Equal(t, search.Version2, p.SearchVersion)

	p, err = resume(search.Version2, config.ScheduleAdaptive)
	require.NoError(t, err)
	require.Equal(t, search.Version2, p.SearchVersion)

	_, err = resume(0, config.ScheduleAdaptive)
	require.Contains(t, fault.FixOf(err), "--guard earlier:best")

	_, err = resume(search.LatestVersion+1, config.ScheduleFixed)
	require.ErrorContains(t, err, "this Guardsmith knows up to")

	p, err = Continuing(t.Context(), s, plan.Plan{Kind: results.KindSearch}, results.Run{})
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)
}

func TestASearchThatLostItsPlanGoesOn(t *testing.T) {
	inputs, err := planner.ForSearch(plannertest.Settings(t))
	require.NoError(t, err)
	ctx, archive := t.Context(), results.Archive{Store: plannertest.EmptyStore(t)}
	run := results.Run{ID: "lost", Kind: results.KindSearch, Identity: inputs.Identity(), Plan: "gone"}
	require.NoError(t, archive.SaveRun(ctx, run))
	_, err = Resume(ctx, archive, inputs, run.ID)
	require.NoError(t, err)
	p, err := Continuing(ctx, archive.Store, inputs.Plan, run)
	require.NoError(t, err)
	require.Equal(t, search.LatestVersion, p.SearchVersion)
}

func TestOtherLimitsPutOffASearchsOwnStop(t *testing.T) {
	s := plannertest.EmptyStore(t)
	again := func(begun plan.Plan, reached, maxRounds int) plan.Plan {
		hash, err := begun.Save(t.Context(), s)
		require.NoError(t, err)
		asked := plan.Plan{Kind: begun.Kind, Config: begun.Config}
		asked.Config.Search.MaxRounds = maxRounds
		p, err := Continuing(t.Context(), s, asked, results.Run{ID: "earlier", Plan: hash, Round: reached})
		require.NoError(t, err)
		return p
	}
	first := plannertest.SampleSearch(t, "search.schedule=adaptive", "search.max_rounds=10")
	first.SearchVersion = search.LatestVersion
	require.Zero(t, again(first, 6, 10).ContinuedAfter, "the same command buys nothing more")
	longer := again(first, 6, 15)
	require.Equal(t, 6, longer.ContinuedAfter)
	require.Equal(t, 6, again(longer, 12, 15).ContinuedAfter)
	require.Equal(t, 12, again(longer, 12, 16).ContinuedAfter)
}
