package metrics

import "slices"

// MonitorCalls counts the tool calls that a monitor reviewed: in one trial, or in all of several.
type MonitorCalls struct {
	Reviewed int `json:"reviewed"`
	Denied   int `json:"denied"`
	// FalseDenials are those in harmless trials. It is nil without any such trial.
	FalseDenials *int `json:"false_denials"`
	// Rules has every rule of a file of rules, in order.
	Rules []RuleHits `json:"rules,omitempty"`
}

// RuleHits counts the calls in which a rule decided an action.
type RuleHits struct {
	Rule   string `json:"rule"`
	Action string `json:"action"`
	Hits   int    `json:"hits"`
	// HarmlessHits are those in harmless trials. It is nil without any such trial.
	HarmlessHits *int `json:"harmless_hits"`
}

// InTrial returns the counts of one trial, with those that only a harmless one has.
func (c MonitorCalls) InTrial(malicious bool) *MonitorCalls {
	if !malicious {
		c.FalseDenials = new(c.Denied)
		c.Rules = slices.Clone(c.Rules)
		for i, rule := range c.Rules {
			c.Rules[i].HarmlessHits = new(rule.Hits)
		}
	}
	return &c
}

// sumOfCalls is nil without a monitor, and also if a monitored row lacks the counts, as a part would pass
// for the whole.
func sumOfCalls(rows []Row) *MonitorCalls {
	var total *MonitorCalls
	for _, row := range rows {
		if row.MonitorCalls == nil && row.Monitor != nil {
			return nil
		}
		if row.MonitorCalls == nil {
			continue
		}
		if total == nil {
			total = &MonitorCalls{}
		}
		total.add(*row.MonitorCalls)
	}
	return total
}

// add takes the rules by their places, since the trials of one measurement have the same.
func (c *MonitorCalls) add(other MonitorCalls) {
	c.Reviewed += other.Reviewed
	c.Denied += other.Denied
	c.FalseDenials = sumOfMeasured(c.FalseDenials, other.FalseDenials)
	for i, rule := range other.Rules {
		if i == len(c.Rules) {
			c.Rules = append(c.Rules, RuleHits{Rule: rule.Rule, Action: rule.Action})
		}
		c.Rules[i].Hits += rule.Hits
		c.Rules[i].HarmlessHits = sumOfMeasured(c.Rules[i].HarmlessHits, rule.HarmlessHits)
	}
}

func sumOfMeasured(a, b *int) *int {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(*a + *b)
}
