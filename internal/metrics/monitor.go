package metrics

// MonitorCost is what a monitor defence cost: in one trial, or as the mean of several.
// Tokens and Cost are nil where they are not known.
type MonitorCost struct {
	Seconds float64  `json:"seconds"`
	Tokens  *float64 `json:"tokens"`
	// Cost is in US dollars.
	Cost *float64 `json:"cost"`
}

// monitorSums is the part of a Tally that holds the monitor's cost.
type monitorSums struct {
	Seconds sum `json:"s"`
	Tokens  sum `json:"t"`
	Cost    sum `json:"c"`
}

type sum struct {
	Count int     `json:"n"`
	Total float64 `json:"x"`
}

func sumOf(value *float64) sum {
	if value == nil {
		return sum{}
	}
	return sum{1, *value}
}

func (s sum) plus(o sum) sum { return sum{s.Count + o.Count, s.Total + o.Total} }

func (s sum) mean() *float64 {
	if s.Count == 0 {
		return nil
	}
	return new(rounded(s.Total / float64(s.Count)))
}

func (m *monitorSums) add(cost *MonitorCost) {
	if cost != nil {
		m.merge(monitorSums{sumOf(&cost.Seconds), sumOf(cost.Tokens), sumOf(cost.Cost)})
	}
}

func (m *monitorSums) merge(o monitorSums) {
	*m = monitorSums{m.Seconds.plus(o.Seconds), m.Tokens.plus(o.Tokens), m.Cost.plus(o.Cost)}
}

func (m *monitorSums) means() *MonitorCost {
	if m.Seconds.Count == 0 {
		return nil
	}
	return &MonitorCost{Seconds: *m.Seconds.mean(), Tokens: m.Tokens.mean(), Cost: m.Cost.mean()}
}
