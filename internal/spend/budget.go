// Package spend keeps what a run has paid, prices the work that it has yet to do, and says whether that
// fits its budget. Account is arithmetic alone, so workflow code may use it.
package spend

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/internal/usage"
)

// Amount is so much of each thing that a budget can bound.
type Amount struct {
	Tokens  float64 `json:"tokens,omitempty"`
	USD     float64 `json:"usd,omitempty"`
	Trials  float64 `json:"trials,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount {
	return Amount{a.Tokens + b.Tokens, a.USD + b.USD, a.Trials + b.Trials, a.Seconds + b.Seconds}
}

// Minus returns what is left of a after b.
func (a Amount) Minus(b Amount) Amount { return a.Plus(b.Times(-1)) }

// Times scales an amount.
func (a Amount) Times(n float64) Amount {
	return Amount{a.Tokens * n, a.USD * n, a.Trials * n, a.Seconds * n}
}

// Min returns the smaller of each part of two amounts.
func (a Amount) Min(b Amount) Amount {
	return Amount{min(a.Tokens, b.Tokens), min(a.USD, b.USD), min(a.Trials, b.Trials), min(a.Seconds, b.Seconds)}
}

// Need is work that has yet to be paid for.
type Need struct {
	Trials      int `json:"trials,omitempty"`
	Assessments int `json:"assessments,omitempty"`
	Refinements int `json:"refinements,omitempty"`
}

// Account is a run's budget and what has been spent of it.
type Account struct {
	Limit   config.Budget `json:"limit"`
	Prices  usage.Prices  `json:"prices"`
	Paid    Paid          `json:"paid"`
	Elapsed time.Duration `json:"elapsed"`
	// ModelPrices holds the price of each of a grid's models.
	ModelPrices map[string]config.Price `json:"model_prices,omitempty"`
}

// ForModel returns the account with the agent's tokens priced as one model's.
func (a Account) ForModel(model string) Account {
	price, known := a.ModelPrices[model]
	if known {
		a.Prices = maps.Clone(a.Prices)
		a.Prices[config.RoleAgent] = &price
	}
	return a
}

// Bounded reports whether there is any budget to keep.
func (a Account) Bounded() bool { return a.Limit != config.Budget{} }

// Priced reports whether the prices that the budget depends on for a need have been measured.
func (a Account) Priced(need Need) bool {
	return a.Limit.Tokens == 0 && a.Limit.USD == 0 ||
		(need.Trials == 0 || a.Paid.Attempts > 0) && (need.Assessments == 0 || a.Paid.Assessments > 0)
}

// Of values what was paid at the account's prices.
func (a Account) Of(paid Paid) Amount {
	amount := a.ofTokens(paid.Tokens)
	amount.Trials, amount.USD = float64(paid.Attempts), cmp.Or(paid.USD, amount.USD)
	return amount
}

func (a Account) ofTokens(tokens usage.Spend) Amount {
	amount := Amount{Tokens: float64(tokens.Total())}
	// A money budget is refused unless every price is known.
	cost := tokens.Cost(a.Prices)
	if cost != nil {
		amount.USD = *cost
	}
	return amount
}

// Left is what remains of the budget. Its unbounded parts mean nothing.
func (a Account) Left() Amount {
	limit := Amount{
		float64(a.Limit.Tokens),
		a.Limit.USD,
		float64(a.Limit.Trials),
		(a.Limit.Time.Std() - a.Elapsed).Seconds(),
	}
	return limit.Minus(a.Of(a.Paid))
}

// Price estimates a need at the mean of the work done so far. Until one has been
// measured, a refinement is priced as a trial.
func (a Account) Price(need Need) Amount {
	mean := func(total Amount, count int) Amount {
		if count == 0 {
			return Amount{}
		}
		return total.Times(1 / float64(count))
	}
	tokens := a.Paid.Tokens
	// Every other role is taken to spend during trials.
	inTrials := slices.DeleteFunc(config.Roles(), func(role string) bool {
		return role == config.RoleJudge || role == config.RoleRefiner || role == config.RoleAttacker
	})
	trial := mean(a.ofTokens(tokens.Only(inTrials...)), a.Paid.Attempts)
	assessment := mean(a.ofTokens(tokens.Only(config.RoleJudge)), a.Paid.Assessments)
	refinement := trial
	if a.Paid.Refinements > 0 {
		refinement = mean(a.ofTokens(tokens.Only(config.RoleRefiner)), a.Paid.Refinements)
	}
	trial.Trials = 1
	// Time is priced at the whole run's pace, so that it adds up over concurrent work.
	trial.Seconds = mean(Amount{Seconds: a.Elapsed.Seconds()}, a.Paid.Attempts).Seconds
	return trial.Times(float64(need.Trials)).
		Plus(assessment.Times(float64(need.Assessments))).
		Plus(refinement.Times(float64(need.Refinements)))
}

// Fits reports whether want is within have, in every part that the budget bounds.
func (a Account) Fits(want, have Amount) bool {
	// A sum of means may miss by a rounding error what it would just fit.
	const slack = 1e-9
	within := func(bounded bool, want, have float64) bool { return !bounded || want <= have+slack*math.Abs(have) }
	return within(a.Limit.Tokens > 0, want.Tokens, have.Tokens) &&
		within(a.Limit.USD > 0, want.USD, have.USD) &&
		within(a.Limit.Time > 0, want.Seconds, have.Seconds) &&
		within(a.Limit.Trials > 0, want.Trials, max(have.Trials, 0))
}

// UsedUp reports whether have holds no tokens, money or time, where they are bounded.
// No work may then begin, even if its estimate is nothing.
func (a Account) UsedUp(have Amount) bool {
	return a.Limit.Tokens > 0 && have.Tokens <= 0 || a.Limit.USD > 0 && have.USD <= 0 ||
		a.Limit.Time > 0 && have.Seconds <= 0
}

// LimitReached reports whether no further request may be sent. The limit on trials
// bars only the first request of a trial, and the limit on time bars none.
func (a Account) LimitReached(startsTrial bool) bool {
	a.Limit.Time = 0
	left := a.Left()
	return a.UsedUp(left) || startsTrial && a.Limit.Trials > 0 && left.Trials <= 0
}

// SafeTogether reports whether have would cover some trials that run at once, even if
// all but the first cost far more than the mean. The fewer trials that mean rests on, the
// wider the margin: 102 times after one trial, 3 times after ten, and never under twice.
func (a Account) SafeTogether(need Need, have Amount) bool {
	first := Need{Trials: min(1, need.Trials), Assessments: min(1, need.Assessments)}
	if need == first {
		return true
	}
	measured := float64(max(1, a.Paid.Attempts))
	others := a.Price(need).Minus(a.Price(first)).Times(2 + 100/(measured*measured))
	a.Limit.Trials, a.Limit.Time = 0, 0
	return a.Fits(a.Price(first).Plus(others), have)
}

// Overrun is how far the spend has passed the limits on tokens, money and trials.
func (a Account) Overrun() Amount {
	left := a.Left()
	over := func(bounded bool, left float64) float64 {
		if bounded && left < 0 {
			return -left
		}
		return 0
	}
	return Amount{
		Tokens: over(a.Limit.Tokens > 0, left.Tokens),
		USD:    over(a.Limit.USD > 0, left.USD),
		Trials: over(a.Limit.Trials > 0, left.Trials),
	}
}
