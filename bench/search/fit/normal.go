package fit

import (
	"math"
	"slices"
)

// CDF is the standard normal distribution function.
func CDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// Quantile is the inverse of CDF.
func Quantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

func density(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }

// pairs counts pairs of yes-or-no outcomes.
type pairs struct{ count, first, second, both float64 }

func (p *pairs) add(first, second, both float64) {
	p.count++
	p.first += first
	p.second += second
	p.both += both
}

// correlation is that of the two hidden normal values which would give these counts, known as
// the tetrachoric correlation. It integrates Plackett's identity up to the observed share of both.
func (p pairs) correlation() float64 {
	first, second := p.first/p.count, p.second/p.count
	h, k := Quantile(first), Quantile(second)
	missing := p.both/p.count - first*second
	step := math.Copysign(1e-4, missing)
	var angle float64
	for missing*step > 0 && math.Abs(angle+step) < math.Pi/2 {
		sin, cos := math.Sincos(angle + step/2)
		missing -= step * math.Exp(-(h*h+k*k-2*h*k*sin)/(2*cos*cos)) / (2 * math.Pi)
		angle += step
	}
	return math.Sin(angle)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (m float64) {
	for _, value := range values {
		m += value / float64(len(values))
	}
	return m
}

func variance(values []float64) (v float64) {
	m := mean(values)
	for _, value := range values {
		v += (value - m) * (value - m) / float64(len(values)-1)
	}
	return v
}

// logDensity is that of a normal vector with mean 0, less a constant. It overwrites its arguments.
func logDensity(x []float64, covariance [][]float64) (total float64) {
	for i, row := range covariance {
		// This is Cholesky's factorisation, a row at a time, which whitens x as it goes.
		for j := range i + 1 {
			for k := range j {
				row[j] -= row[k] * covariance[j][k]
			}
			if j < i {
				row[j] /= covariance[j][j]
				x[i] -= row[j] * x[j]
			}
		}
		row[i] = math.Sqrt(row[i])
		x[i] /= row[i]
		total -= math.Log(row[i]) + x[i]*x[i]/2
	}
	return total
}

// maximise climbs along one parameter at a time, in ever smaller steps. All stay between 0 and 1.
func maximise(parameters []*float64, objective func() float64) {
	best := objective()
	for step := 0.08; step > 1e-4; {
		before := best
		for _, parameter := range parameters {
			for _, change := range []float64{step, -step} {
				kept := *parameter
				*parameter = min(max(kept+change, 0), 1)
				if value := objective(); value > best {
					best = value
				} else {
					*parameter = kept
				}
			}
		}
		if best == before {
			step /= 2
		}
	}
}
