// Package usage counts tokens and money. A Meter rides on a context, so every
// model call under it is counted, whether or not the work that made it succeeds.
package usage

import (
	"reflect"
	"strings"

	"guardsmith/config"
)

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

// Spend is the tokens used in each role. It has one field for each of config.Roles,
// named after the role. It is a struct and not a map because it is part of a run's
// public status, and because it is copied and compared as a value.
type Spend struct {
	Agent    Tokens `json:"agent,omitzero"`
	Judge    Tokens `json:"judge,omitzero"`
	Refiner  Tokens `json:"refiner,omitzero"`
	User     Tokens `json:"user,omitzero"`
	Monitor  Tokens `json:"monitor,omitzero"`
	Attacker Tokens `json:"attacker,omitzero"`
	// Estimated means that some tokens were estimated, because an endpoint reported none.
	Estimated bool `json:"estimated,omitempty"`
}

// roleFields gives the index of each role's field in Spend.
var roleFields = func() map[string]int {
	fields := map[string]int{}
	for _, role := range config.Roles() {
		field, _ := reflect.TypeFor[Spend]().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, role) })
		if field.Index == nil {
			panic("usage.Spend has no field for the role " + role)
		}
		fields[role] = field.Index[0]
	}
	return fields
}()

// field returns where a role's tokens are counted. An unknown role counts as the
// agent, so that no token goes uncounted.
func (s *Spend) field(role string) *Tokens {
	tokens, _ := reflect.TypeAssert[*Tokens](reflect.ValueOf(s).Elem().Field(roleFields[role]).Addr())
	return tokens
}

// Of returns the tokens used in one role.
func (s Spend) Of(role string) Tokens { return *s.field(role) }

// Add counts tokens for one role.
func (s *Spend) Add(role string, tokens Tokens) { *s.field(role) = s.Of(role).Plus(tokens) }

// Only returns the part of the spend that belongs to some roles.
func (s Spend) Only(roles ...string) Spend {
	var part Spend
	for _, role := range roles {
		part.Add(role, s.Of(role))
	}
	return part
}

// Total is the number of tokens over all roles.
func (s Spend) Total() int64 {
	var total int64
	for _, role := range config.Roles() {
		total += s.Of(role).Total()
	}
	return total
}

// CachedShare is the share of all input tokens that were read from the prompt cache.
// It is nil without any, and where some were estimated.
func (s Spend) CachedShare() *float64 {
	var all Tokens
	for _, role := range config.Roles() {
		all = all.Plus(s.Of(role))
	}
	input := all.Total() - all.Output
	if input == 0 || s.Estimated {
		return nil
	}
	return new(float64(all.CacheRead) / float64(input))
}

// Plus returns the sum of two spends.
func (s Spend) Plus(o Spend) Spend {
	for _, role := range config.Roles() {
		s.Add(role, o.Of(role))
	}
	s.Estimated = s.Estimated || o.Estimated
	return s
}

// Prices holds the price of each role's model, where it is known.
type Prices map[string]*config.Price

// PricesOf looks up the price of each role's model.
func PricesOf(cfg config.Config) Prices {
	prices := Prices{}
	for _, name := range config.Roles() {
		role, _ := cfg.Role(name)
		if price, ok := cfg.Prices[role.Model]; ok {
			prices[name] = &price
		}
	}
	return prices
}

// Cost returns the spend in US dollars, or nil unless the agent's price and that
// of every other role that used tokens are known.
func (s Spend) Cost(prices Prices) *float64 {
	var total float64
	for _, role := range config.Roles() {
		tokens := s.Of(role)
		if tokens.Total() == 0 && role != config.RoleAgent {
			continue
		}
		cost := tokens.Cost(prices[role])
		if cost == nil {
			return nil
		}
		total += *cost
	}
	return &total
}
