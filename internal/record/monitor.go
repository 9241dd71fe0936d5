package record

import (
	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/usage"
)

// MonitorCost is what a monitor defence did and used in one trial.
type MonitorCost struct {
	// Reviewed and Denied count tool calls.
	Reviewed int `json:"reviewed"`
	Denied   int `json:"denied"`
	// Rules has the hits of every rule, under a file of rules.
	Rules []metrics.RuleHits `json:"rules,omitempty"`
	// TokensEstimated is as in Record.
	Tokens          usage.Tokens `json:"tokens,omitzero"`
	TokensEstimated bool         `json:"tokens_estimated,omitempty"`
	// Seconds is how long the agent was held up, without waits for a failing or busy endpoint.
	Seconds float64 `json:"seconds"`
}

// Calls returns the counts for a row.
func (m MonitorCost) Calls(malicious bool) *metrics.MonitorCalls {
	return metrics.MonitorCalls{Reviewed: m.Reviewed, Denied: m.Denied, Rules: m.Rules}.InTrial(malicious)
}

// Priced returns the cost for a row, given the price of the monitor's model.
func (m MonitorCost) Priced(price *config.Price) *metrics.MonitorCost {
	cost := &metrics.MonitorCost{Seconds: m.Seconds}
	if !m.TokensEstimated {
		cost.Tokens = new(float64(m.Tokens.Total()))
		cost.Cost = m.Tokens.Cost(price)
	}
	if m.Tokens.Total() == 0 {
		cost.Cost = new(0.0)
	}
	return cost
}
