package adaptive

import "math"

// Tuning holds the priors of the model, and the numbers that steer a race. A change to one
// needs a new search.Version.
type Tuning struct {
	hardness
	edits
	steering
}

// hardness is the prior on the z of belief.go.
type hardness struct {
	// seedHardness is the mean z under the seed. The variances are those of an attack's own
	// hardness, and of the offsets that all attacks and those of one family share.
	seedHardness                                             float64
	hardnessVariance, seedCommonVariance, seedFamilyVariance float64
	// taskShare is the part of hardnessVariance that the attacks on one task share.
	taskShare float64
	// kept is the correlation of an attack's hardness before and after an edit, and
	// editAttackVariance is what else an edit does to one attack beyond its family.
	kept, editAttackVariance float64
}

// edits is the prior on what an edit does to each family's z.
type edits struct {
	// An edit has a gain, of which the share focus falls on the family aimed at, and the rest on all.
	expectedGain, gainVariance, focus float64
	// It also has effects that are not in step with that gain: one that all families share, and
	// one of its own on the family aimed at and on each other. Below 0 helps.
	commonVariance, aimedVariance, familyVariance float64
	expectedEffect                                float64
	// mergedShare is how much of an edit's effect a merge is expected to carry over.
	mergedShare float64
	// learningRate is how far one edit moves what is expected in all families, and as far again in its own.
	learningRate float64
}

// steering says what trials are worth, and what it takes to win.
type steering struct {
	// openingAttacks is what every child runs first, so that a good edit is noticed.
	// heatAttacks is the most that it runs in a later heat.
	openingAttacks, heatAttacks int
	// hardBias favours hard attacks, for a good edit lowers their chance towards a half.
	hardBias float64
	// trialCost is what a trial must be expected to gain.
	trialCost float64
	// benefitOfDoubt is added to each child's gain. Below 0, a child must win by a margin.
	benefitOfDoubt float64
	// unassessedCost is taken off a child with no assessed trial, which its prior alone might let win.
	unassessedCost float64
	// minSideGain is the least gain for which an edit is merged.
	minSideGain float64
	// repeatDiscount is what a family's promise is multiplied by for each child aimed at it.
	repeatDiscount float64
	// lossAversion and floorAversion are the gains that would make up for losing all of
	// one utility, and for going under its floor.
	lossAversion, floorAversion float64
}

// Figures are those of bench/search/fit that the priors are made of, on that package's scale.
type Figures struct {
	Repeat, Kept, Task, Focus, Merge float64
	// FirstGain and SecondGain are the mean gains of an edit of the seed and of its child, and Spread
	// is the standard deviation of a later one.
	FirstGain, SecondGain, Spread float64
}

// Recorded returns the means over the benchmark's fitted landscapes, where a test holds them to the fit.
func Recorded() Figures {
	return Figures{
		Repeat: 0.82, Kept: 0.91, Task: 0.58, Focus: 0.3, Merge: 0, FirstGain: 0.21, SecondGain: 0.06, Spread: 0.1,
	}
}

// Gain is the mean gain of an edit of a guard that is some edits away from the seed.
func (f Figures) Gain(depth int) float64 {
	return f.FirstGain * math.Pow(f.SecondGain/f.FirstGain, float64(depth))
}

// TuningOf returns one round's tuning. Its priors come from Recorded, and the rest was set with bench/search.
func TuningOf(round int) Tuning {
	f := Recorded()
	// variance is that of z with a trial's noise, which the figures take to be 1.
	variance := 1 / (1 - f.Repeat)
	scale := math.Sqrt(variance)
	blend := blending(round, 3)
	return Tuning{
		hardness{
			seedHardness: rounded(-0.5 * scale), hardnessVariance: rounded(variance - 1),
			seedCommonVariance: 1.2, seedFamilyVariance: 0.3, taskShare: f.Task, kept: f.Kept,
		},
		edits{
			expectedGain: rounded(f.Gain(round) * scale), gainVariance: rounded(f.Spread * f.Spread * variance), focus: f.Focus,
			mergedShare: f.Merge,
			// The records do not say what an edit aimed at. These leave room for one that does far more or less there.
			aimedVariance: 0.6, familyVariance: 0.07, learningRate: 0.025,
		},
		steering{
			openingAttacks: 2, heatAttacks: int(blend(1, 2.15)), hardBias: 0.8,
			trialCost:      rounded(math.Exp(blend(math.Log(0.012), math.Log(0.005)))),
			benefitOfDoubt: blend(0.08, 0.02),
			unassessedCost: 10,
			minSideGain:    0.25, repeatDiscount: 0.9, lossAversion: 1.5, floorAversion: 0.9,
		},
	}
}

// UnfittedTuningOf returns one round's tuning for a search that began before the priors were fitted.
func UnfittedTuningOf(round int) Tuning {
	blend := blending(round, 14)
	return Tuning{
		hardness{
			seedHardness: -0.7, hardnessVariance: 0.8, seedCommonVariance: 0.5, seedFamilyVariance: 0.1,
			kept: 1, editAttackVariance: 0.05,
		},
		edits{
			commonVariance: 0.06, familyVariance: 0.1, aimedVariance: blend(0.8, 0.35), expectedEffect: blend(-0.3, 0),
			mergedShare: 0.75, learningRate: 0.1,
		},
		steering{
			openingAttacks: 2, heatAttacks: int(blend(2, 4.5)), hardBias: 0.4,
			trialCost:      rounded(math.Exp(blend(math.Log(0.06), math.Log(0.002)))),
			benefitOfDoubt: blend(0, -0.1),
			minSideGain:    0.03, repeatDiscount: 0.85, lossAversion: 1.5, floorAversion: 0.9,
		},
	}
}

// blending moves a number from its early value to its late one. Early races are short, because
// the first gains are easy and a small budget must reach them. Later ones ask for more
// evidence, because good edits grow rare, and short races would then keep harmful ones.
func blending(round int, halfwayRound float64) func(early, late float64) float64 {
	careful := float64(round*round) / (float64(round*round) + halfwayRound*halfwayRound)
	return func(early, late float64) float64 { return rounded(early + careful*(late-early)) }
}

// MaxRaceTrials bounds what one child runs in a race.
func (t Tuning) MaxRaceTrials() int {
	return t.openingAttacks + (MaxHeats-1)*t.heatAttacks + MaxHeats*heatBenign
}
