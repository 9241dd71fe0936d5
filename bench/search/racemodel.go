package main

import (
	"fmt"
	"math"
	"slices"

	"guardsmith/config"
)

// What a token costs. Every method and role has the same shares.
const (
	// cachedShare of the input is read from the cache, as bench/cache measures. The rest is written to it.
	cachedShare = 0.9
	outputShare = 5_000.0 / trialTokens
	// The target's prices are assumed, in dollars for a million tokens.
	cacheReadPrice  = 0.30
	cacheWritePrice = 3.75
	outputPrice     = 15
	inputPrice      = cachedShare*cacheReadPrice + (1-cachedShare)*cacheWritePrice
	dollarsPerToken = ((1-outputShare)*inputPrice + outputShare*outputPrice) / 1e6
	// racePrice is the race model's price, as a share of the target's.
	racePrice = 1.0 / 3
)

func (s spend) dollars() float64 { return (s.tokens - (1-racePrice)*s.raceTokens) * dollarsPerToken }

// hardnessCorrelation is that of an attack's log-odds on the two models.
const hardnessCorrelation = 0.7

// raceMethods measures the adaptive schedule with its races on a cheaper model, for several
// chances that an edit does the same on both models.
func (b bench) raceMethods(fast config.Search) (methods []method) {
	fast.RaceModel = "cheaper"
	for _, transfer := range []float64{1, 0.75, 0.5, 0.25} {
		methods = append(methods, method{
			Name:  fmt.Sprintf("adaptive-race-%.0f", 100*transfer),
			Curve: b.withRaceModel(transfer).curve(fast, []int{0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 21, 30, 42}),
		})
	}
	return methods
}

// withRaceModel returns the bench with a second model, which finds other attacks hard.
func (b bench) withRaceModel(transfer float64) bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		var mean float64
		for _, index := range w.unseen {
			mean += w.tasks[index].logOdds / float64(len(w.unseen))
		}
		// This is the deviation of an attack's own hardness and its sub-category's together.
		deviation := math.Hypot(w.spread, w.spread/2)
		seed, r := *w.guards[seedGuard], random(w.randomSeed, 2)
		seed.onRaceModel = seed.child(mix(seed.key, 2), edit{})
		seed.onRaceModel.depth = 0
		for at, t := range w.tasks {
			seed.onRaceModel.shifts[at] = (hardnessCorrelation-1)*(t.logOdds-mean) +
				math.Sqrt(1-hardnessCorrelation*hardnessCorrelation)*deviation*r.NormFloat64()
		}
		b.worlds[i] = w.fresh()
		b.worlds[i].transfer = transfer
		b.worlds[i].guards[seedGuard] = &seed
	}
	return b
}

// raceKey gives an edit the same draws on the race model if it transfers. Otherwise it acts
// there like an unrelated edit with the same aim, on the ASR and on utility.
func (w *world) raceKey(key uint64) uint64 {
	if random(key, 2).Float64() < w.transfer {
		return key
	}
	return mix(key, 3)
}
