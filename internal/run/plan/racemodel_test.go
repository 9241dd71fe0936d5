package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

func racingSearch(t *testing.T) Plan {
	return sampleSearch(
		t,
		"offline=false",
		"models.agent.model=big",
		"search.schedule=adaptive",
		"search.race_model=small@other",
		"endpoints.other.url=https://other.invalid",
		"prices.big.input=10",
		"prices.big.output=10",
		"prices.small.input=1",
		"prices.small.output=1",
	)
}

func TestARaceModelHasItsOwnPriceAndKeys(t *testing.T) {
	p := racingSearch(t)
	race := p.RaceVictim()
	require.Equal(t, []string{"small", "other"}, []string{race.Model, race.Endpoint})
	million := spend.Paid{Tokens: usage.Spend{Agent: usage.Tokens{Input: 1e6}}}
	ledger := spend.Ledger{
		"line": {Jobs: map[string]spend.Paid{"n0-full": million, "n1-race-1": million, "n0-list1-a-race-1": million}},
	}
	for _, seen := range []Plan{p, p.WithVictim(race)} {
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
	s := folder(t)
	hash, err := p.Save(t.Context(), s)
	require.NoError(t, err)
	stored, err := Load(t.Context(), s, hash)
	require.NoError(t, err)
	require.Equal(t, extendedFormat, stored.Format, "an older worker would race on the target")
}

func TestARaceModelThatCannotBeUsedIsRefused(t *testing.T) {
	p := racingSearch(t)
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

func TestHardnessStaysWithTheModelThatShowedIt(t *testing.T) {
	ctx, s, p := t.Context(), folder(t), racingSearch(t)
	archive, attack := results.Archive{Store: s}, p.Instances[p.Full.Instances[0]]
	hash, err := p.Save(ctx, s)
	require.NoError(t, err)
	require.NoError(t, archive.SaveRun(ctx, results.Run{ID: "earlier", Kind: p.Kind, Plan: hash, Config: p.Config}))
	for job, outcome := range map[string]metrics.Outcome{"n0-full": metrics.Resisted, "n0-race-0": metrics.Attacked} {
		row := metrics.Row{Instance: attack.ID, Malicious: true, Outcome: outcome, Record: job}
		require.NoError(t, archive.SaveJob(ctx, "earlier", results.Job{ID: job, Rows: []metrics.Row{row}}))
	}
	for raceModel, attacked := range map[string]int{"small@other": 1, "": 0} {
		p.Config.Search.RaceModel = raceModel
		begun, err := p.Continuing(ctx, s, results.Run{})
		require.NoError(t, err)
		require.Equal(
			t,
			map[string]search.Count{attack.TrialHash: {Attacked: attacked, Trials: 1}},
			begun.EarlierTrials,
			raceModel,
		)
	}
}
