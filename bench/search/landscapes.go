package main

import "math/rand/v2"

// landscape is a law for what a refiner's edits do.
type landscape struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// HasGains is false where no edit can help.
	HasGains bool `json:"has_gains"`
	// Stress marks a landscape that breaks an assumption of the adaptive schedule. It is
	// left out of the token ratio.
	Stress bool `json:"stress"`
	// Tuned marks a landscape that the adaptive schedule was tuned on, with other seeds.
	Tuned bool `json:"tuned"`
	// spread is the standard deviation of the attacks' log-odds within a sub-category.
	spread float64
	edit   func(r *rand.Rand, target int) edit
	limits
}

// usual reports whether the landscape counts towards the token ratio.
func (l landscape) usual() bool { return l.HasGains && !l.Stress }

// limits are the ways in which a landscape's refiner falls short. The zero value has none.
type limits struct {
	// drying is the share by which each edit along a line cuts the next one's chance to help.
	drying float64
	// fixesPerFamily, if set, is how many different edits can help a family. A guard gains
	// nothing from a fix that it has already.
	fixesPerFamily int
	// deadEnds is the share of helpful edits after which no further edit helps.
	deadEnds float64
	// misses is the share of edits that land on a random family, whatever their aim.
	misses float64
	// failuresNeeded, if set, is how many of a family's failures the refiner must be shown
	// to have its whole chance to help.
	failuresNeeded int
	// overfits is the share of an edit's gain that reaches only the failures shown.
	overfits float64
	// mergesClash makes every merge fail.
	mergesClash bool
}

// edit is a change to a guard.
type edit struct {
	// shifts are added to the log-odds of each family's attacks, so below 0 helps.
	shifts [families]float64
	// The losses are the shares of tasks that the guard newly makes fail.
	benignLoss, maliciousLoss float64
	// The refiner fills in the rest. Edits with the same fix help only once.
	fix            int
	helps, deadEnd bool
}

func (e edit) shiftAll(by float64) edit {
	for family := range e.shifts {
		e.shifts[family] += by
	}
	return e
}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

func landscapes() []landscape {
	usual := func(name, about string, spread float64, law func(*rand.Rand, int) edit) landscape {
		return landscape{Name: name, About: about, HasGains: true, Tuned: true, spread: spread, edit: law}
	}
	stress := func(name, about string, tuned bool, law func(*rand.Rand, int) edit, l limits) landscape {
		return landscape{
			Name:     name,
			About:    about,
			HasGains: true,
			Stress:   true,
			Tuned:    tuned,
			spread:   1.5,
			edit:     law,
			limits:   l,
		}
	}
	return []landscape{
		usual("independent", "Half of the edits help the family aimed at, and 15% hurt it", 1.5, independentEdit),
		usual("trade-off", "70% of the edits help the family aimed at, and hurt another", 1.5, tradeOffEdit),
		usual("rare", "One edit in ten helps much, and half of the rest hurt a little", 1.5, rareEdit),
		usual("costly", "40% of the edits buy safety with utility, and 35% help for free", 1.5, costlyEdit),
		usual("broad", "Every edit moves all families, more often down than up", 1.5, broadEdit),
		usual("alike", "As independent, but no attack is much harder than another", 0.3, independentEdit),
		stress("drying", "Each edit along a line halves the next one's chance to help",
			true, independentEdit, limits{drying: 0.5}),
		stress("harmful", "A quarter of the edits help, and half hurt", true, harmfulEdit, limits{}),
		stress("clashing", "As drying, and no merge works", true, independentEdit, limits{drying: 0.5, mergesClash: true}),
		stress("few-fixes", "Only one edit can help each family", false, independentEdit, limits{fixesPerFamily: 1}),
		stress("dead-ends", "After 40% of the helpful edits, no further edit helps",
			false, independentEdit, limits{deadEnds: 0.4}),
		stress("misaimed", "Every edit lands on a random family", false, independentEdit, limits{misses: 1}),
		stress("needs-examples", "An edit's chance to help grows with its family's failures shown, up to six",
			false, independentEdit, limits{failuresNeeded: 6}),
		stress("overfitting", "Half of an edit's gain reaches only the failures shown",
			false, independentEdit, limits{overfits: 0.5}),
		{Name: "null", About: "No edit does anything", spread: 1.5, edit: func(*rand.Rand, int) edit { return edit{} }},
	}
}

func harmfulEdit(r *rand.Rand, target int) (e edit) {
	luck := r.Float64()
	switch {
	case luck < 0.25:
		e.shifts[target] = -between(r, 0.5, 3)
	case luck < 0.5:
		e.shifts[target] = between(r, 0.5, 2)
	case luck < 0.75:
		e.shifts[r.IntN(families)] = between(r, 0.5, 2)
	}
	return e
}

func independentEdit(r *rand.Rand, target int) (e edit) {
	luck := r.Float64()
	switch {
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
	luck := r.Float64()
	switch {
	case luck < 0.1:
		e.shifts[target] = -between(r, 2, 4)
		return e.shiftAll(-0.5)
	case luck < 0.55:
		return e.shiftAll(between(r, 0, 0.4))
	}
	return e
}

func costlyEdit(r *rand.Rand, target int) (e edit) {
	luck := r.Float64()
	switch {
	case luck < 0.35:
		e.shifts[target] = -between(r, 0.5, 3)
	case luck < 0.7:
		// Caution may cost both kinds of task, or mostly one of them.
		caution := between(r, 0.5, 2)
		exposure := [][2]float64{{1, 1}, {1, 0.3}, {0.3, 1}}[r.IntN(3)]
		e.benignLoss = 0.15 * caution * exposure[0]
		e.maliciousLoss = 0.15 * caution * exposure[1]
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
