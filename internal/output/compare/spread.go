package compare

import (
	"math"
	"slices"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/runview"
)

// Spread is a figure over some searches.
type Spread struct {
	Mean float64 `json:"mean"`
	// SD is the sample's standard deviation, and nil for one search.
	SD       *float64 `json:"sd"`
	Min      float64  `json:"min"`
	Max      float64  `json:"max"`
	Searches int      `json:"searches"`
}

// spreadOf returns nil without values.
func spreadOf(values []float64) *Spread {
	if len(values) == 0 {
		return nil
	}
	n := float64(len(values))
	s := &Spread{Min: slices.Min(values), Max: slices.Max(values), Searches: len(values)}
	for _, value := range values {
		s.Mean += value
	}
	s.Mean /= n
	var squares float64
	for _, value := range values {
		squares += (value - s.Mean) * (value - s.Mean)
	}
	if n > 1 {
		s.SD = new(math.Sqrt(squares / (n - 1)))
	}
	return s
}

// HeldOutSpread holds a Spread for each paired measure, by its key. It is nil for one that no search measured.
type HeldOutSpread struct {
	Seed map[string]*Spread `json:"seed"`
	Best map[string]*Spread `json:"best"`
	// Difference is each winner minus its seed, which is 0 where the seed won.
	Difference map[string]*Spread `json:"difference"`
}

// SpreadOf sums up the pooled held-out results of those of a group's searches that have them. It is nil if none has.
func SpreadOf(group runview.Group) *HeldOutSpread {
	if !slices.ContainsFunc(group.Searches, func(v *runview.View) bool { return v.Run.HeldOut != nil }) {
		return nil
	}
	s := &HeldOutSpread{map[string]*Spread{}, map[string]*Spread{}, map[string]*Spread{}}
	for _, m := range figure.Paired() {
		var seeds, bests, differences []float64
		for _, view := range group.Searches {
			if view.Run.HeldOut == nil {
				continue
			}
			overall := view.Run.HeldOut.Overall
			seed, _ := m.Of(overall.Seed)
			best, _ := m.Of(overall.Best)
			if seed == nil || best == nil {
				continue
			}
			seeds, bests = append(seeds, *seed), append(bests, *best)
			if overall.Difference == nil {
				differences = append(differences, 0)
			} else if d := m.Difference(*overall.Difference); d != nil {
				differences = append(differences, d.Value)
			}
		}
		s.Seed[m.Key], s.Best[m.Key], s.Difference[m.Key] = spreadOf(seeds), spreadOf(bests), spreadOf(differences)
	}
	return s
}
