package main

import "slices"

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

// withRaceModel returns the bench with a second model, which finds other attacks hard.
func (b bench) withRaceModel(transfer float64) bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		seed := *w.guards[seedGuard]
		seed.onRaceModel = w.reshuffled(&seed, mix(seed.key, 2), w.attacks.Transfer, random(w.randomSeed, 2))
		b.worlds[i] = w.fresh()
		b.worlds[i].transfer = transfer
		b.worlds[i].guards[seedGuard] = &seed
	}
	return b
}
