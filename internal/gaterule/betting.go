package gaterule

// stakes are the shares of its capital that a bet may lose on one trial. The evidence is their mean result,
// so that neither a small difference nor a large one is slow to show.
var stakes = []float64{0.3, 0.5, 0.7, 0.85, 0.95}

// evidence is what a capital of 1 grows to by betting, trial after trial, that values are above a mean.
// If they are not, the chance that it ever reaches 1/α is at most α (Ville's inequality), so a test
// on it may stop at any time. No value is under lowest.
func evidence(values []float64, mean, lowest float64) float64 {
	if mean <= lowest {
		return 0
	}
	total := 0.0
	for _, stake := range stakes {
		capital := 1.0
		for _, value := range values {
			// The conversion forbids a fused multiplication, so that every machine gets the same result.
			capital *= 1 + float64(stake*((value-mean)/(mean-lowest)))
		}
		total += capital
	}
	return total / float64(len(stakes))
}

// evidenceOver is the evidence that the harm is over a threshold.
func (c Condition) evidenceOver(s sample, threshold float64) float64 {
	return c.evidenceTowards(c.Measure.sign(), s, threshold)
}

// evidenceUnder is the evidence that the harm is under a threshold.
func (c Condition) evidenceUnder(s sample, threshold float64) float64 {
	return c.evidenceTowards(-c.Measure.sign(), s, -threshold)
}

// evidenceTowards bets that a share, or its change, times a sign is above a threshold.
func (c Condition) evidenceTowards(sign float64, s sample, threshold float64) float64 {
	values := c.observations(s)
	for i := range values {
		values[i] *= sign
	}
	lowest := min(0, sign)
	if c.Paired {
		lowest = -1
	}
	return evidence(values, threshold, lowest)
}
