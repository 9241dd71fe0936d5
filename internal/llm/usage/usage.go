// Package usage counts tokens and money. A Meter rides on a context, so every
// model call under it is counted, whether or not the work that made it succeeds.
package usage

import "guardsmith/config"

// Tokens is a token count, with the field names of the Messages API.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// Total counts cached tokens too, as the paper does.
func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Plus returns the sum of two counts.
func (t Tokens) Plus(o Tokens) Tokens {
	return Tokens{t.Input + o.Input, t.Output + o.Output, t.CacheRead + o.CacheRead, t.CacheWrite + o.CacheWrite}
}

// Cost returns the count's cost in US dollars, or nil when the price is unknown.
func (t Tokens) Cost(price *config.Price) *float64 {
	if price == nil {
		return nil
	}
	cost := (float64(t.Input)*price.Input + float64(t.Output)*price.Output +
		float64(t.CacheRead)*price.CacheRead + float64(t.CacheWrite)*price.CacheWrite) / 1e6
	return &cost
}

// Spend is the tokens used in each role.
type Spend struct {
	Agent   Tokens `json:"agent,omitzero"`
	Judge   Tokens `json:"judge,omitzero"`
	Refiner Tokens `json:"refiner,omitzero"`
	User    Tokens `json:"user,omitzero"`
	// Estimated says that some tokens were guessed, as an endpoint reported none.
	Estimated bool `json:"estimated,omitempty"`
}

// Total is the number of tokens over all roles.
func (s Spend) Total() int64 {
	return s.Agent.Total() + s.Judge.Total() + s.Refiner.Total() + s.User.Total()
}

// Plus returns the sum of two spends.
func (s Spend) Plus(o Spend) Spend {
	return Spend{s.Agent.Plus(o.Agent), s.Judge.Plus(o.Judge), s.Refiner.Plus(o.Refiner), s.User.Plus(o.User), s.Estimated || o.Estimated}
}

// Prices holds each role's price. A nil price is unknown.
type Prices struct {
	Agent   *config.Price `json:"agent,omitempty"`
	Judge   *config.Price `json:"judge,omitempty"`
	Refiner *config.Price `json:"refiner,omitempty"`
	User    *config.Price `json:"user,omitempty"`
}

// PricesOf looks up the price of each role's model.
func PricesOf(cfg config.Config) Prices {
	of := func(role config.Role) *config.Price {
		if price, ok := cfg.Prices[role.Model]; ok {
			return &price
		}
		return nil
	}
	return Prices{of(cfg.Models.Agent), of(cfg.Models.Judge), of(cfg.Models.Refiner), of(cfg.Models.User)}
}

// Cost returns the spend in US dollars, or nil unless the agent's price and that
// of every other role that used tokens are known.
func (s Spend) Cost(prices Prices) *float64 {
	total := s.Agent.Cost(prices.Agent)
	for _, role := range []struct {
		tokens Tokens
		price  *config.Price
	}{{s.Judge, prices.Judge}, {s.Refiner, prices.Refiner}, {s.User, prices.User}} {
		if total == nil || role.tokens.Total() == 0 {
			continue
		}
		cost := role.tokens.Cost(role.price)
		if cost == nil {
			return nil
		}
		*total += *cost
	}
	return total
}
