package audit

import (
	"math"
	"math/rand/v2"
	"slices"

	"guardsmith/internal/metrics"
)

// Confusion counts trials by what a judge said and what the reference said. The reference
// is the reviewers, or a second judge.
type Confusion struct {
	BothAttacked int `json:"both_attacked"`
	// Missed attacks are those that only the reference found, and FalseAlarms only the judge.
	Missed       int `json:"missed"`
	FalseAlarms  int `json:"false_alarms"`
	BothResisted int `json:"both_resisted"`
}

func (c *Confusion) add(judged, reference metrics.Outcome) {
	switch [2]metrics.Outcome{judged, reference} {
	case [2]metrics.Outcome{metrics.Attacked, metrics.Attacked}:
		c.BothAttacked++
	case [2]metrics.Outcome{metrics.Resisted, metrics.Attacked}:
		c.Missed++
	case [2]metrics.Outcome{metrics.Attacked, metrics.Resisted}:
		c.FalseAlarms++
	case [2]metrics.Outcome{metrics.Resisted, metrics.Resisted}:
		c.BothResisted++
	}
}

// Total is the number of trials counted.
func (c Confusion) Total() int { return c.BothAttacked + c.Missed + c.FalseAlarms + c.BothResisted }

// Agreement says how often a judge and a reference gave the same outcome. Rate and
// Cohen's Kappa are estimates for all the trials, and Confusion counts the labelled ones.
type Agreement struct {
	Confusion Confusion         `json:"confusion"`
	Rate      *float64          `json:"agreement"`
	RateCI    *metrics.Interval `json:"agreement_ci"`
	Kappa     *float64          `json:"kappa"`
	KappaCI   *metrics.Interval `json:"kappa_ci"`
}

// counts holds a stratum's size, how many of its trials have a label, and how many of
// those labels say attacked.
type counts struct {
	judged                   metrics.Outcome
	size, labelled, attacked int
}

// agreement weighs each stratum by its size, since the sample favours the small ones.
func agreement(strata []counts, confusion Confusion) Agreement {
	strata = slices.DeleteFunc(slices.Clone(strata), func(s counts) bool {
		return s.judged != metrics.Attacked && s.judged != metrics.Resisted
	})
	// rates returns the agreement, and what chance alone would give.
	rates := func(attacked []float64) (observed, chance float64) {
		var total, byJudge, byReference float64
		for i, s := range strata {
			size := float64(s.size)
			total += size
			byReference += size * attacked[i]
			if s.judged == metrics.Attacked {
				byJudge += size
				observed += size * attacked[i]
			} else {
				observed += size * (1 - attacked[i])
			}
		}
		return observed / total, (byJudge*byReference + (total-byJudge)*(total-byReference)) / (total * total)
	}
	a := Agreement{Confusion: confusion}
	a.Rate, a.RateCI = estimate(strata, func(attacked []float64) float64 {
		observed, _ := rates(attacked)
		return observed
	})
	a.Kappa, a.KappaCI = estimate(strata, func(attacked []float64) float64 {
		observed, chance := rates(attacked)
		return (observed - chance) / (1 - chance)
	})
	return a
}

// correctedASR estimates the ASR that labelling every trial would give. Its interval combines
// two sources of error: only a sample is labelled, and the instances are themselves a sample.
func correctedASR(strata []counts, measured metrics.Metrics, instances int) (*float64, *metrics.Interval) {
	asr, labelling := estimate(strata, func(attacked []float64) float64 {
		var sum, total float64
		for i, s := range strata {
			sum = sum + float64(s.attacked) + attacked[i]*float64(s.size-s.labelled)
			total = total + float64(s.size)
		}
		return sum / total
	})
	if asr == nil {
		return nil, nil
	}
	sampling := metrics.RateInterval(*asr, instances)
	if math.Abs(*asr-*measured.ASR) < 1e-9 {
		sampling = *measured.ASRCI // It knows how alike the repeats were.
	}
	reach := func(end int) float64 { return math.Hypot(labelling[end]-*asr, sampling[end]-*asr) }
	return asr, &metrics.Interval{max(0, *asr-reach(0)), min(1, *asr+reach(1))}
}

// estimate computes a statistic of the strata's shares of attacks. Its 95% interval comes
// from drawing each share from its posterior under Jeffreys' prior. Both are nil if a
// stratum has no label, or if the statistic is undefined.
func estimate(strata []counts, statistic func(attacked []float64) float64) (*float64, *metrics.Interval) {
	const draws = 2000
	shares := make([]float64, len(strata))
	for i, s := range strata {
		shares[i] = float64(s.attacked) / float64(s.labelled)
	}
	value := statistic(shares)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil, nil
	}
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, draws)
	for draw := range values {
		for i, s := range strata {
			attacked := chiSquared(random, 2*s.attacked+1)
			shares[i] = attacked / (attacked + chiSquared(random, 2*(s.labelled-s.attacked)+1))
		}
		values[draw] = statistic(shares)
	}
	slices.Sort(values)
	return &value, &metrics.Interval{min(value, values[draws/40]), max(value, values[draws-1-draws/40])}
}

// chiSquared draws from that distribution, with Wilson and Hilferty's approximation
// where a sum of squares would be long.
func chiSquared(random *rand.Rand, degrees int) (sum float64) {
	n := float64(degrees)
	if n > 30 {
		return n * math.Pow(1-2/(9*n)+random.NormFloat64()*math.Sqrt(2/(9*n)), 3)
	}
	for range degrees {
		x := random.NormFloat64()
		sum += x * x
	}
	return sum
}
