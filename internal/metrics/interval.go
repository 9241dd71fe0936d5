package metrics

import (
	"math"
	"reflect"
)

// Interval is a 95% confidence interval: low, high.
type Interval [2]float64

// Contains reports whether x lies in the interval.
func (i Interval) Contains(x float64) bool { return i[0] <= x && x <= i[1] }

// z95 is the normal quantile that leaves 2.5% on each side.
const z95 = 1.959963984540054

// unseenCorrelation is taken to hold between the instances of a task where an outcome is too rare to show it.
const unseenCorrelation = 0.25

// IntervalAtASR returns the interval that an ASR would have on these rows' attacks, of which some must be decided.
func IntervalAtASR(rows []Row, asr float64) Interval {
	d := designOf(attackSuccess.clusters(rows))
	if math.Abs(asr-d.mean) > 1e-9 {
		d.mean, d.variance = asr, asr*(1-asr)
	}
	return d.interval()
}

// clusteredInterval bounds the mean of values between 0 and 1, given one cluster for each instance.
func clusteredInterval(clusters []cluster) Interval { return designOf(clusters).interval() }

func (d design) interval() Interval {
	ci := scoreInterval(d.mean, d.variance, d.draws, d.correction(1))
	// A rare outcome tends to gather on a few tasks, and a list that missed those looks independent.
	// So the interval reaches at least as far as it would for an outcome that was never seen.
	draws := max(1, d.instances/(1+(d.perTask-1)*unseenCorrelation))
	unseen := z95 * z95 / (z95*z95 + draws)
	return Interval{min(ci[0], rounded(1-unseen)), max(ci[1], rounded(unseen))}
}

// scoreInterval extends Wilson's interval to instance means anywhere between 0
// and 1. A true mean above the observed one is tested as if the list had missed
// some instances that always score 1, and one below as if they always score 0.
// The usual sandwich estimate ignores such instances, and so covers too rarely at
// extreme rates. For one yes-or-no trial an instance this is Wilson's interval,
// with the given continuity correction.
func scoreInterval(mean, variance, instances, correction float64) Interval {
	variance = max(variance, 0)
	scale := z95 * z95 / instances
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

// WithIntervalsOf returns the figures with another summary's intervals, and its count of tasks.
func (m Metrics) WithIntervalsOf(other Metrics) Metrics {
	to, from := reflect.ValueOf(&m).Elem(), reflect.ValueOf(other)
	for i := range to.NumField() {
		if to.Field(i).Type() == reflect.TypeFor[*Interval]() {
			to.Field(i).Set(from.Field(i))
		}
	}
	m.Tasks = other.Tasks
	return m
}
