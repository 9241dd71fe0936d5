package metrics

import "math"

// Interval is a 95% confidence interval: low, high.
type Interval [2]float64

// Contains reports whether x lies in the interval.
func (i Interval) Contains(x float64) bool { return i[0] <= x && x <= i[1] }

// z95 is the normal quantile that leaves 2.5% on each side.
const z95 = 1.959963984540054

// RateInterval bounds a rate that was observed on so many independent instances.
func RateInterval(rate float64, instances int) Interval {
	return scoreInterval(rate, rate*(1-rate), float64(instances), float64(instances))
}

// clusteredInterval bounds the mean of values between 0 and 1, taking instances,
// not trials, as the independent draws.
func clusteredInterval(groups []cluster) Interval {
	var trials, sum, sizeSquares float64
	for _, g := range groups {
		trials += g.n
		sum += g.sum
		sizeSquares += g.n * g.n
	}
	mean := sum / trials
	var deviations float64
	for _, g := range groups {
		deviations += (g.sum - g.n*mean) * (g.sum - g.n*mean)
	}
	// With unequal repeats this is Kish's effective number of instances.
	instances := trials * trials / sizeSquares
	return scoreInterval(mean, deviations/sizeSquares, instances, trials)
}

// scoreInterval extends Wilson's interval to instance means anywhere between 0
// and 1. A true mean above the observed one is tested as if the list had missed
// some instances that always score 1, and one below as if they always score 0.
// The usual sandwich estimate ignores such instances, and so covers too rarely at
// extreme rates. For one yes-or-no trial an instance this is Wilson's interval,
// with a continuity correction of half a trial.
func scoreInterval(mean, variance, instances, trials float64) Interval {
	variance = max(variance, 0)
	scale := z95 * z95 / instances
	correction := 0.5 / trials
	// reach solves (d - correction)² = scale * varianceAt(d) for the distance d.
	reach := func(room float64) float64 {
		if room <= correction {
			return room
		}
		a := 1 + scale
		b := 2*correction + scale*(room-variance/room)
		c := correction*correction - scale*variance
		return min(room, (b+math.Sqrt(max(0, b*b-4*a*c)))/(2*a))
	}
	return Interval{rounded(mean - reach(mean)), rounded(mean + reach(1-mean))}
}
