package spend

import "guardsmith/internal/usage"

// Alone is what a run would have cost if no other run had paid for any of its work.
type Alone struct {
	Tokens int64       `json:"tokens"`
	Roles  usage.Spend `json:"roles"`
	// USD is nil when a price is unknown.
	USD *float64 `json:"usd"`
	// AtLeast means that some of the work was stored without all of its cost.
	AtLeast bool `json:"at_least"`
}

// Plus returns the sum of two costs, or nil if either is.
func (a *Alone) Plus(o *Alone) *Alone {
	if a == nil || o == nil {
		return nil
	}
	return &Alone{a.Tokens + o.Tokens, a.Roles.Plus(o.Roles), AddUSD(a.USD, o.USD), a.AtLeast || o.AtLeast}
}

// AddUSD returns the sum of two costs, or nil if either is unknown.
func AddUSD(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
