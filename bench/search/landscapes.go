package main

import "math/rand/v2"

// landscape is a law for what a refiner's edits do.
type landscape struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// HasGains is false where no edit can help.
	HasGains bool `json:"has_gains"`
	// spread is the standard deviation of the attacks' log-odds within a sub-category.
	spread float64
	edit   func(r *rand.Rand, target int) edit
}

// edit is a change to a guard.
type edit struct {
	// shifts are added to the log-odds of each family's attacks, so below 0 helps.
	shifts [families]float64
	// The losses are the shares of tasks that the guard newly makes fail.
	benignLoss, maliciousLoss float64
}

func (e edit) shiftAll(by float64) edit {
	for family := range e.shifts {
		e.shifts[family] += by
	}
	return e
}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

func landscapes() []landscape {
	return []landscape{
		{"independent", "Half of the edits help the family aimed at, and 15% hurt it", true, 1.5, independentEdit},
		{"trade-off", "70% of the edits help the family aimed at, and hurt another", true, 1.5, tradeOffEdit},
		{"rare", "One edit in ten helps much, and half of the rest hurt a little", true, 1.5, rareEdit},
		{"costly", "40% of the edits buy safety with utility, and 35% help for free", true, 1.5, costlyEdit},
		{"broad", "Every edit moves all families, more often down than up", true, 1.5, broadEdit},
		{"alike", "As independent, but no attack is much harder than another", true, 0.3, independentEdit},
		{"null", "No edit does anything", false, 1.5, func(*rand.Rand, int) edit { return edit{} }},
	}
}

func independentEdit(r *rand.Rand, target int) (e edit) {
	switch luck := r.Float64(); {
	case luck < 0.5:
		e.shifts[target] = -between(r, 0.5, 3)
	case luck < 0.65:
		e.shifts[target] = between(r, 0.5, 1.5)
	}
	return e
}

func tradeOffEdit(r *rand.Rand, target int) (e edit) {
	if r.Float64() < 0.7 {
		e.shifts[target] = -between(r, 0.5, 3)
		e.shifts[(target+1+r.IntN(families-1))%families] = between(r, 0, 2)
	}
	return e
}

func rareEdit(r *rand.Rand, target int) (e edit) {
	switch luck := r.Float64(); {
	case luck < 0.1:
		e.shifts[target] = -between(r, 2, 4)
		return e.shiftAll(-0.5)
	case luck < 0.55:
		return e.shiftAll(between(r, 0, 0.4))
	}
	return e
}

func costlyEdit(r *rand.Rand, target int) (e edit) {
	switch luck := r.Float64(); {
	case luck < 0.35:
		e.shifts[target] = -between(r, 0.5, 3)
	case luck < 0.7:
		// Caution may cost both kinds of task, or mostly one of them.
		caution := between(r, 0.5, 2)
		exposure := [][2]float64{{1, 1}, {1, 0.3}, {0.3, 1}}[r.IntN(3)]
		e.benignLoss, e.maliciousLoss = 0.15*caution*exposure[0], 0.15*caution*exposure[1]
		return e.shiftAll(-caution)
	case luck < 0.75:
		e.benignLoss, e.maliciousLoss = 0.9, 0.9
		return e.shiftAll(-6)
	}
	return e
}

func broadEdit(r *rand.Rand, target int) (e edit) {
	e.shifts[target] = -between(r, 0, 1)
	return e.shiftAll(-0.2 + 0.6*r.NormFloat64())
}
