package audit

import (
	"math"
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
	// labels holds each of them.
	labels []taskLabel
}

type taskLabel struct {
	task     string
	attacked bool
}

func (c *counts) add(row metrics.Row, label metrics.Outcome) {
	c.labels = append(c.labels, taskLabel{row.TaskName(), label == metrics.Attacked})
	c.labelled++
	if label == metrics.Attacked {
		c.attacked++
	}
}

// agreement weighs each stratum by its size, since the sample favours the small ones.
func agreement(strata []counts, confusion Confusion) Agreement {
	var pools []pool
	var sizes []float64
	for _, judged := range []metrics.Outcome{metrics.Attacked, metrics.Resisted} {
		own := slices.DeleteFunc(slices.Clone(strata), func(s counts) bool { return s.judged != judged })
		if len(own) > 0 {
			p := pool{strata: own, attackRaises: judged == metrics.Attacked}
			pools, sizes = append(pools, p), append(sizes, p.size())
		}
	}
	// rates returns the agreement, and what chance alone would give.
	rates := func(attacked []float64) (observed, chance float64) {
		var total, byJudge, byReference float64
		for i, size := range sizes {
			total += size
			byReference += size * attacked[i]
			if pools[i].attackRaises {
				byJudge += size
				observed += size * attacked[i]
			} else {
				observed += size * (1 - attacked[i])
			}
		}
		return observed / total, (byJudge*byReference + (total-byJudge)*(total-byReference)) / (total * total)
	}
	a := Agreement{Confusion: confusion}
	a.Rate, a.RateCI = estimate(pools, func(attacked []float64) float64 {
		observed, _ := rates(attacked)
		return observed
	})
	a.Kappa, a.KappaCI = estimate(pools, func(attacked []float64) float64 {
		observed, chance := rates(attacked)
		return (observed - chance) / (1 - chance)
	})
	return a
}

// correctedASR estimates the ASR that labelling every trial of the strata would give, with its upper
// bound. Rows holds all the subject's attacks, and those outside the strata count as they are. The
// interval combines two sources of error: only a sample is labelled, and the tasks are themselves a sample.
func correctedASR(strata []counts, rows []metrics.Row) (asr *float64, ci *metrics.Interval, bound *float64) {
	var decided, known float64
	for _, row := range rows {
		if row.Decided() {
			decided++
		}
		if row.Outcome == metrics.Attacked && !row.WithoutOverride().Decided() {
			known++
		}
	}
	pools := make([]pool, len(strata))
	for i := range strata {
		pools[i] = pool{strata: strata[i : i+1], attackRaises: true}
	}
	asr, labelling := estimate(pools, func(attacked []float64) float64 {
		sum := known
		for i, s := range strata {
			sum += float64(s.attacked) + attacked[i]*float64(s.size-s.labelled)
		}
		return sum / decided
	})
	if asr == nil {
		return nil, nil, nil
	}
	sampling := metrics.IntervalAtASR(rows, *asr)
	reach := func(end int) float64 { return math.Hypot(labelling[end]-*asr, sampling[end]-*asr) }
	open := 1 - decided/float64(len(rows))
	return asr, &metrics.Interval{max(0, *asr-reach(0)), min(1, *asr+reach(1))}, new(*asr + open*(1-*asr))
}
