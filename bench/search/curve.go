package main

import "math"

// point is the mean, over random seeds, of the searches with one budget.
type point struct {
	// Budget is in rounds for our searches, and in trials for GEPA.
	Budget int     `json:"budget"`
	Tokens float64 `json:"tokens"`
	// Parts splits the Tokens, in the order of partNames.
	Parts    parts   `json:"token_parts"`
	USD      float64 `json:"usd"`
	Trials   float64 `json:"trials"`
	ASR      float64 `json:"true_asr"`
	ASRError float64 `json:"true_asr_standard_error"`
	// Utility is a share of the seed guard's.
	Utility float64 `json:"true_utility"`
	// Claims is the share of searches whose held-out comparison found a gain.
	Claims float64 `json:"gain_claimed"`
	Steps  float64 `json:"steps,omitempty"`
}

func average(budget int, results []result) point {
	p, n := point{Budget: budget}, float64(len(results))
	for _, o := range results {
		p.Tokens += o.tokens / n
		p.Parts = p.Parts.plus(1/n, o.parts)
		p.USD += o.dollars() / n
		p.Trials += float64(o.trials) / n
		p.ASR += o.asr / n
		p.Utility += o.utility / n
		p.Steps += float64(o.steps) / n
		if o.claimed {
			p.Claims += 1 / n
		}
	}
	var squares float64
	for _, o := range results {
		squares += (o.asr - p.ASR) * (o.asr - p.ASR)
	}
	p.ASRError = math.Sqrt(squares / max(1, n-1) / n)
	return p
}

// curve holds a method's points by rising budget. Each is a set of whole searches,
// so every point has paid for the evaluation that backs its result.
type curve []point

func (c curve) last() point { return c[len(c)-1] }

func blend(a, b point, share float64) point {
	between := func(x, y float64) float64 { return x + share*(y-x) }
	return point{
		Tokens: between(a.Tokens, b.Tokens), USD: between(a.USD, b.USD),
		Parts: parts{}.plus(1-share, a.Parts).plus(share, b.Parts),
		ASR:   between(a.ASR, b.ASR), ASRError: between(a.ASRError, b.ASRError), Utility: between(a.Utility, b.Utility),
	}
}

// reaching interpolates the first point whose true ASR is at most asr.
func (c curve) reaching(asr float64) (point, bool) {
	for i, p := range c {
		switch {
		case p.ASR > asr:
		case i == 0:
			return p, true
		default:
			return blend(c[i-1], p, (c[i-1].ASR-asr)/(c[i-1].ASR-p.ASR)), true
		}
	}
	return point{}, false
}

// at interpolates the point at a number of tokens. Past its end a curve is flat.
func (c curve) at(tokens float64) point {
	for i, p := range c {
		switch {
		case p.Tokens < tokens:
		case i == 0:
			return p
		default:
			return blend(c[i-1], p, (tokens-c[i-1].Tokens)/(p.Tokens-c[i-1].Tokens))
		}
	}
	return c.last()
}

// worstExcess is the most by which the curve's ASR lies above the points' at equal
// tokens, with half the width of its 95% interval.
func (c curve) worstExcess(points []point) (excess, margin float64) {
	excess = math.Inf(-1)
	for _, p := range points {
		own := c.at(p.Tokens)
		if own.ASR-p.ASR > excess {
			excess = own.ASR - p.ASR
			margin = 1.96 * math.Hypot(own.ASRError, p.ASRError)
		}
	}
	return excess, margin
}

func (c curve) mostClaims() (most float64) {
	for _, p := range c {
		most = max(most, p.Claims)
	}
	return most
}
