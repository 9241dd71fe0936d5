package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

func TestARaceModelHasItsOwnPriceAndKeys(t *testing.T) {
	p := plannertest.RacingSearch(t)
	race := p.RaceVictim()
	require.Equal(t, []string{"small", "other"}, []string{race.Model, race.Endpoint})
	million := spend.Paid{Tokens: usage.Spend{Agent: usage.Tokens{Input: 1e6}}}
	ledger := spend.Ledger{
		"line": {Jobs: map[string]spend.Paid{"n0-full": million, "n1-race-1": million, "n0-list1-a-race-1": million}},
	}
	for _, seen := range []plan.Plan{p, p.WithVictim(race)} {
		require.InDelta(t, 21, seen.Priced(ledger).Total().USD, 1e-9)
	}

	hardening, err := p.ConvertedTo(results.KindHarden)
	require.NoError(t, err)
	ledger = spend.Ledger{
		"line": {
			Jobs: map[string]spend.Paid{"attack1-try1": million, "search1/n0-full": million, "search1/n1-race-1": million},
		},
	}
	require.InDelta(t, 21, hardening.Priced(ledger).Total().USD, 1e-9)

	plain := p
	plain.Config.Search.RaceModel = ""
	require.NotEqual(t, plain.Identity(), p.Identity())
	s := plannertest.EmptyStore(t)
	hash, err := p.Save(t.Context(), s)
	require.NoError(t, err)
	stored, err := plan.Load(t.Context(), s, hash)
	require.NoError(t, err)
	require.Equal(t, plan.ExtendedFormat, stored.Format, "an older worker would race on the target")
}

func TestARaceModelThatCannotBeUsedIsRefused(t *testing.T) {
	p := plannertest.RacingSearch(t)
	for want, change := range map[string]config.Override{
		"only the adaptive schedule has races": {Key: "search.schedule", Value: "fixed"},
		"not a model at one of":                {Key: "search.race_model", Value: "small@nowhere"},
		"the agent's own model":                {Key: "search.race_model", Value: "big@default"},
	} {
		_, err := p.Config.Apply(change)
		require.ErrorContains(t, err, want)
	}
	p.Config.Budget.USD, p.Config.Search.RaceModel = 1, "unpriced"
	require.ErrorContains(t, p.CheckModels(), `"unpriced" has no price`)
}
