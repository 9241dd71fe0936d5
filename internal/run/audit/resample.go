package audit

import (
	"math"
	"math/rand/v2"
	"slices"

	"guardsmith/internal/metrics"
)

// pool is some strata whose share of attacks enters a statistic as one number.
type pool struct {
	strata []counts
	// attackRaises says which way one more label of attacked would move the statistic.
	attackRaises bool
}

func (p pool) size() (size float64) {
	for _, s := range p.strata {
		size += float64(s.size)
	}
	return size
}

// weight is the number of trials that a label stands for, in its pool.
type weight struct {
	pool     int
	attacked bool
	trials   float64
}

// unit is some labels that are drawn together, and how many such units there are.
type unit struct {
	weights []weight
	copies  int
}

// estimate computes a statistic of the pools' shares of attacks, with its 95% interval. Both are nil if a
// stratum has no label, or if the statistic is undefined.
//
// Each end comes from a Bayesian bootstrap of the labels, with one more label in each pool that pulls
// towards that end. For one stratum that is Clopper and Pearson's interval, which covers even when the
// judge is nearly always right. Labels are drawn singly and then by task, and the wider result counts.
func estimate(pools []pool, statistic func(attacked []float64) float64) (*float64, *metrics.Interval) {
	shares := make([]float64, len(pools))
	for i, p := range pools {
		for _, s := range p.strata {
			shares[i] += float64(s.size) * float64(s.attacked) / float64(s.labelled)
		}
		shares[i] /= p.size()
	}
	value := statistic(shares)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil, nil
	}
	ci := metrics.Interval{value, value}
	for _, units := range unitsOf(pools) {
		low := resample(slices.Concat(units, unseenLabels(pools, false)), len(pools), statistic)
		high := resample(slices.Concat(units, unseenLabels(pools, true)), len(pools), statistic)
		ci = metrics.Interval{min(ci[0], low[resamples/40]), max(ci[1], high[resamples-1-resamples/40])}
	}
	return &value, &ci
}

// unitsOf returns the labels singly and, if any share a task, by task.
func unitsOf(pools []pool) [][]unit {
	var single, byTask []unit
	place, shared := map[string]int{}, false
	for i, p := range pools {
		for _, s := range p.strata {
			trials := float64(s.size) / float64(s.labelled)
			single = append(single,
				unit{[]weight{{i, true, trials}}, s.attacked}, unit{[]weight{{i, false, trials}}, s.labelled - s.attacked})
			for _, label := range s.labels {
				at, seen := place[label.task]
				if !seen || label.task == "" {
					at = len(byTask)
					place[label.task] = at
					byTask = append(byTask, unit{copies: 1})
				}
				shared = shared || len(byTask[at].weights) > 0
				byTask[at].add(weight{i, label.attacked, trials})
			}
		}
	}
	if !shared {
		return [][]unit{single}
	}
	return [][]unit{single, byTask}
}

func (u *unit) add(w weight) {
	at := slices.IndexFunc(u.weights, func(own weight) bool { return own.pool == w.pool && own.attacked == w.attacked })
	if at < 0 {
		u.weights = append(u.weights, w)
	} else {
		u.weights[at].trials += w.trials
	}
}

// unseenLabels returns a label for each pool, as heavy as its heaviest, that raises or lowers the statistic.
func unseenLabels(pools []pool, raise bool) (units []unit) {
	for i, p := range pools {
		heaviest := 0.0
		for _, s := range p.strata {
			heaviest = max(heaviest, float64(s.size)/float64(s.labelled))
		}
		units = append(units, unit{[]weight{{i, p.attackRaises == raise, heaviest}}, 1})
	}
	return units
}

const resamples = 2000

// resample returns the statistic under random weights for the units, in rising order.
func resample(units []unit, pools int, statistic func([]float64) float64) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	values, shares, totals := make([]float64, resamples), make([]float64, pools), make([]float64, pools)
	for draw := range values {
		clear(shares)
		clear(totals)
		for _, u := range units {
			factor := gamma(random, u.copies)
			for _, w := range u.weights {
				totals[w.pool] += factor * w.trials
				if w.attacked {
					shares[w.pool] += factor * w.trials
				}
			}
		}
		for i := range shares {
			shares[i] /= totals[i]
		}
		values[draw] = statistic(shares)
	}
	slices.Sort(values)
	return values
}

// gamma draws a sum of exponential numbers, with Wilson and Hilferty's approximation where it would be long.
func gamma(random *rand.Rand, terms int) (sum float64) {
	n := float64(terms)
	if n > 15 {
		return n * math.Pow(1-1/(9*n)+random.NormFloat64()/(3*math.Sqrt(n)), 3)
	}
	for range terms {
		sum += random.ExpFloat64()
	}
	return sum
}
