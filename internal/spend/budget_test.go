package spend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/usage"
)

// account has paid for 4 attempts, 2 assessments and 1 refinement, in 100 s.
func account(limit config.Budget) Account {
	price := &config.Price{Input: 1, CacheRead: 0.5}
	return Account{
		Limit: limit, Prices: usage.Prices{"agent": price, "judge": price, "refiner": price, "user": price}, Elapsed: 100 * time.Second,
		Paid: Paid{Attempts: 4, Assessments: 2, Refinements: 1, Tokens: usage.Spend{
			Agent: usage.Tokens{Input: 2e6, CacheRead: 4e6}, User: usage.Tokens{Input: 2e6},
			Judge: usage.Tokens{Input: 1e6}, Refiner: usage.Tokens{Input: 3e6},
		}},
	}
}

func TestWorkIsPricedAtTheMeanOfItsKind(t *testing.T) {
	a := account(config.Budget{})
	require.Equal(t, Amount{Tokens: 4e6, USD: 3, Trials: 2, Seconds: 50}, a.Price(Need{Trials: 2}))
	require.Equal(t, Amount{Tokens: 1.5e6, USD: 1.5}, a.Price(Need{Assessments: 3}))
	require.Equal(t, Amount{Tokens: 3e6, USD: 3}, a.Price(Need{Refinements: 1}))

	a.Paid.Refinements = 0
	require.Equal(t, Amount{Tokens: 2e6, USD: 1.5}, a.Price(Need{Refinements: 1}), "as a trial, until one is measured")
	require.Equal(t, Amount{Trials: 2}, Account{}.Price(Need{Trials: 2, Assessments: 2}))
}

func TestWhatIsLeftCountsEveryRoleAndCacheReads(t *testing.T) {
	a := account(config.Budget{Tokens: 20e6, USD: 11, Trials: 10, Time: config.Duration(time.Minute)})
	require.Equal(t, Amount{Tokens: 8e6, USD: 1, Trials: 6, Seconds: -40}, a.Left())
}

func TestOnlyTheBoundedPartsMustFit(t *testing.T) {
	have := Amount{Tokens: 10, USD: 10, Trials: 10, Seconds: 10}
	for limit, excess := range map[config.Budget]Amount{
		{Tokens: 1}: {Tokens: 1}, {USD: 1}: {USD: 0.01}, {Trials: 1}: {Trials: 1}, {Time: 1}: {Seconds: 1},
	} {
		a := Account{Limit: limit}
		require.True(t, a.Bounded())
		require.True(t, a.Fits(have, have))
		require.False(t, a.Fits(have.Plus(excess), have))
		require.True(t, a.Fits(have, excess.Times(1000)), "the other parts are not there at all")
		require.False(t, a.UsedUp(excess))
		require.Equal(t, limit.Trials == 0, a.UsedUp(Amount{}), "judging goes on when only the trials are spent")
	}
	require.False(t, Account{}.Bounded())
}

func TestARoundingErrorDoesNotSpoilAFit(t *testing.T) {
	tenth := Amount{USD: 0.1}
	require.True(t, Account{Limit: config.Budget{USD: 1}}.Fits(tenth.Times(3), Amount{USD: 0.3}))
}

func TestAPriceIsKnownOnceLikeWorkIsPaidFor(t *testing.T) {
	both := Need{Trials: 1, Assessments: 1}
	require.True(t, Account{Limit: config.Budget{Trials: 5}}.Priced(both), "a count of trials needs no price")

	a := Account{Limit: config.Budget{Tokens: 5}, Paid: Paid{Assessments: 9}}
	require.True(t, a.Priced(Need{Assessments: 1}))
	require.False(t, a.Priced(both), "judging stored records says nothing of what a trial costs")
	a.Paid.Attempts = 1
	require.True(t, a.Priced(both))
}
