package adaptive

import "math"

// Tuning holds the numbers that steer a race. They were set with bench/search, and a
// change to one needs a new search.Version.
type Tuning struct {
	// An edit's effect on a family is normal. commonVariance is the part of its variance
	// that all families share, and the rest is aimedVariance in the family aimed at and
	// familyVariance in any other.
	commonVariance, familyVariance, aimedVariance float64
	// expectedEffect is the mean effect on the family aimed at. Below 0 helps.
	expectedEffect float64
	// openingAttacks is what every child runs first, so that a good edit is noticed.
	// heatAttacks is the most that it runs in a later heat.
	openingAttacks, heatAttacks int
	// trialCost is what a trial must be expected to gain.
	trialCost float64
	// benefitOfDoubt is added to each child's gain. Below 0, a child must win by a margin.
	benefitOfDoubt float64
	// lossAversion and floorAversion are the gains that would make up for losing all of
	// one utility, and for going under its floor.
	lossAversion, floorAversion float64
}

// halfwayRound is the round in which the tuning is halfway from quick to careful.
const halfwayRound = 14

// TuningOf returns one round's tuning. Early races are short, because
// the first gains are easy and a small budget must reach them. Later ones ask for more
// evidence, because good edits grow rare, and short races would then keep harmful ones.
func TuningOf(round int) Tuning {
	careful := float64(round*round) / float64(round*round+halfwayRound*halfwayRound)
	blend := func(early, late float64) float64 { return rounded(early + careful*(late-early)) }
	return Tuning{
		commonVariance: 0.06, familyVariance: 0.1, aimedVariance: blend(0.8, 0.35), expectedEffect: blend(-0.3, 0),
		openingAttacks: 2, heatAttacks: int(blend(2, 4.5)),
		trialCost: rounded(math.Exp(blend(math.Log(0.06), math.Log(0.002)))), benefitOfDoubt: blend(0, -0.1),
		lossAversion: 1.5, floorAversion: 0.9,
	}
}

// MaxRaceTrials bounds what one child runs in a race.
func (t Tuning) MaxRaceTrials() int {
	return t.openingAttacks + (MaxHeats-1)*t.heatAttacks + MaxHeats*heatBenign
}
