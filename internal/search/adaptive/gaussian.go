package adaptive

import (
	"math"
	"slices"
)

// gaussian is a joint normal belief that learns from yes-or-no trials, one at a
// time, by matching moments.
type gaussian struct {
	mean       []float64
	covariance [][]float64
}

func newGaussian(size int) gaussian {
	return gaussian{mean: make([]float64, size), covariance: sharedCovariance(size, 0, 0)}
}

// sharedCovariance describes variables that each add their own part to a common one.
func sharedCovariance(size int, common, own float64) [][]float64 {
	covariance := make([][]float64, size)
	for i := range covariance {
		covariance[i] = slices.Repeat([]float64{common}, size)
		covariance[i][i] += own
	}
	return covariance
}

// observe learns whether a variable, plus an offset and some noise, came out above 0.
func (g gaussian) observe(variable int, offset, noise float64, above bool) {
	pull, shrink := probit(g.mean[variable]+offset, g.covariance[variable][variable]+noise, above)
	for i := range g.mean {
		g.mean[i] += g.covariance[variable][i] * pull
	}
	g.narrow(variable, shrink)
}

// narrow takes away the variance that a trial of one variable explains.
func (g gaussian) narrow(variable int, shrink float64) {
	column := slices.Clone(g.covariance[variable])
	for i, row := range g.covariance {
		for j := range row {
			row[j] -= column[i] * column[j] * shrink
		}
	}
}

// probit says how far the sign of a normal value moves the mean of whatever covaries
// with it, for each unit of covariance, and how much variance it removes.
func probit(mean, variance float64, above bool) (pull, shrink float64) {
	scale := math.Sqrt(variance)
	if !above {
		scale = -scale
	}
	// No trial is taken as more than a three-sigma surprise, for judges err too.
	z := max(-3, mean/scale)
	ratio := pdf(z) / cdf(z)
	return ratio / scale, ratio * (ratio + z) / variance
}

// expectedShrink is the variance that probit's pull has before the sign is known.
func expectedShrink(mean, variance float64) float64 {
	z := min(6, math.Abs(mean)/math.Sqrt(variance))
	density, tail := pdf(z), cdf(-z)
	return density * density / (tail * (1 - tail) * variance)
}

// valueOfLearning is the expected gain from choosing between two options after the
// gap between them has been revised by a normal amount of the given variance.
func valueOfLearning(gap, variance float64) float64 {
	if variance <= 0 {
		return 0
	}
	deviation := math.Sqrt(variance)
	z := -math.Abs(gap) / deviation
	return deviation * (z*cdf(z) + pdf(z))
}

func pdf(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }
func cdf(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
