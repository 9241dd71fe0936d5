package forecast

import (
	"fmt"
	"math"

	"guardsmith/internal/search/adaptive"
)

// How long a race or a search goes on depends on its results. So the made-up ones follow the
// figures that the adaptive schedule's priors are fitted to, and are on their scale.

// madeUpGuard is how a guard differs from the stored one that it descends from.
type madeUpGuard struct {
	gain  float64
	depth int
}

// newGuard makes up a variant of a guard.
func (w *walk) newGuard(parent string) string {
	f, g := adaptive.Recorded(), w.madeUp[parent]
	g.gain += f.Gain(g.depth) + f.Spread*w.random.NormFloat64()
	g.depth++
	name := fmt.Sprint("made up ", len(w.madeUp))
	w.madeUp[name] = g
	return name
}

// succeeds makes up whether an attack beats a guard, given the ASR of stored guards.
func (w *walk) succeeds(attack string, g madeUpGuard, asr float64) bool {
	if _, drawn := w.hardness[attack]; !drawn {
		w.hardness[attack] = w.random.NormFloat64()
	}
	f := adaptive.Recorded()
	settled := f.Repeat * f.Kept
	level := math.Sqrt2*math.Erfinv(2*asr-1) - g.gain
	return level+math.Sqrt(settled)*w.hardness[attack]+math.Sqrt(1-settled)*w.random.NormFloat64() > 0
}
