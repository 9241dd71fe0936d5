package main

import (
	"cmp"
	"math"
	"slices"
)

// ratios say how many times less a method spends than the fixed schedule, to reach that one's final
// true ASR. They are nil where it never does.
type ratios struct {
	// Tokens counts the search alone, and Bill adds the held-out lists to both sides.
	Tokens *float64 `json:"token_ratio"`
	Bill   *float64 `json:"whole_bill_ratio"`
}

func billRatio(fixedTokens, tokens float64) float64 {
	return (fixedTokens + heldOutTokens) / (tokens + heldOutTokens)
}

func (m *method) compare(fixed curve, hasGains bool) {
	m.WorstExcess, m.ExcessMargin = m.Curve.worstExcess(fixed[1:])
	end := fixed.last()
	match, reached := m.Curve.reaching(end.ASR)
	if reached && hasGains {
		m.Match = &match
		m.ratios = ratios{Tokens: new(end.Tokens / match.Tokens), Bill: new(billRatio(end.Tokens, match.Tokens))}
	}
}

// summarize takes the means over the fitted landscapes, and the false claims from that without gains.
func (r *report) summarize() {
	byName := map[string][]method{}
	byLimit := make([][]stopping, len(stopLimits))
	var ceilings []*float64
	for _, l := range r.Landscapes {
		if !l.HasGains {
			r.FalseClaimRate = new(max(l.Methods[0].Curve.mostClaims(), l.Methods[1].Curve.mostClaims()))
		}
		if !l.Fitted {
			continue
		}
		ceilings = append(ceilings, new(billRatio(l.Methods[0].Curve.last().Tokens, 0)))
		for _, m := range l.Methods {
			byName[m.Name] = append(byName[m.Name], m)
		}
		for i, s := range l.Stopping {
			byLimit[i] = append(byLimit[i], s)
		}
	}
	if ceilings == nil {
		return
	}
	r.BillCeiling = geometricMean(ceilings)
	r.Ratios = map[string]ratios{}
	for name, methods := range byName {
		var tokens, bills []*float64
		for _, m := range methods {
			tokens = append(tokens, m.Tokens)
			bills = append(bills, m.Bill)
		}
		r.Ratios[name] = ratios{geometricMean(tokens), geometricMean(bills)}
	}
	r.ratios = r.Ratios[adaptiveMethod]
	for _, all := range byLimit {
		r.Stopping = append(r.Stopping, meanStopping(all))
	}
	r.OverGEPA = overGEPA(byName[adaptiveMethod], byName[tunedGEPA])
}

// overGEPA is how many times fewer tokens the adaptive schedule needs than GEPA. Where GEPA never reaches
// the fixed schedule's ASR, it is taken to do so at its last budget, which makes this a lower bound.
func overGEPA(adaptive, gepa []method) *float64 {
	var ratios []*float64
	for i, m := range gepa {
		if adaptive[i].Match == nil {
			return nil
		}
		ratios = append(ratios, new(cmp.Or(m.Match, new(m.Curve.last())).Tokens/adaptive[i].Match.Tokens))
	}
	return geometricMean(ratios)
}

// geometricMean is nil if any value is, or if there is none.
func geometricMean(values []*float64) *float64 {
	if len(values) == 0 || slices.Contains(values, nil) {
		return nil
	}
	var logarithms float64
	for _, value := range values {
		logarithms += math.Log(*value)
	}
	return new(math.Exp(logarithms / float64(len(values))))
}
