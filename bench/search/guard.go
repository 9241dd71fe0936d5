package main

import (
	"math"
	"math/rand/v2"

	"guardsmith/bench/search/fit"
)

// guard is the truth about a guard. An attack succeeds if a hidden value is above 0. That value
// sums the guard's level, its family's shift, three parts of hardness, and the trial's own luck.
type guard struct {
	// gain is how much better than the seed the guard is, on the scale of package fit.
	gain   float64
	level  float64
	shifts [families]float64
	// These hold standard normal values. The second half of the tasks is held out.
	ofTask        [2 * tasks]float64
	ofSubCategory [len(subCategories)]float64
	ofAttack      []float64

	benignKept, maliciousKept float64
	depth                     int
	key                       uint64
	lastEdit                  edit
	// onRaceModel is how the guard does on a race model, if there is one.
	onRaceModel *guard
}

// asr is the guard's true ASR: that on new attacks and tasks, in the sub-categories of the training list.
func (g *guard) asr() float64 { return fit.CDF(fit.Quantile(seedASR) - g.gain) }

// reshuffled returns a guard whose hardness has the given correlation with g's.
func (w *world) reshuffled(g *guard, key uint64, kept float64, r *rand.Rand) *guard {
	next := *g
	next.key, next.onRaceModel = key, nil
	next.ofAttack = append([]float64(nil), g.ofAttack...)
	parts := [][]float64{next.ofTask[:], next.ofAttack}
	if w.HasGains || kept == 0 {
		parts = append(parts, next.ofSubCategory[:])
	}
	fresh := math.Sqrt(1 - kept*kept)
	for _, part := range parts {
		for i := range part {
			part[i] = kept*part[i] + fresh*r.NormFloat64()
		}
	}
	w.setLevel(&next)
	return &next
}

// child applies an edit, which also reshuffles which attacks are the hard ones.
func (w *world) child(parent *guard, key uint64, e edit) *guard {
	edited := *parent
	edited.lastEdit = e
	edited.depth++
	edited.gain += e.gain
	edited.shifts[e.family] -= families * e.focus * e.gain
	edited.benignKept *= 1 - e.benignLoss
	edited.maliciousKept *= 1 - e.maliciousLoss
	return w.reshuffled(&edited, key, w.attacks.Kept, random(key, 1))
}

// setLevel moves all attacks together until the guard has its true ASR. So an edit gains just what
// its law says, however that is spread.
func (w *world) setLevel(g *guard) {
	rest := math.Sqrt(1 - w.weights.subCategory*w.weights.subCategory)
	wanted := fit.Quantile(seedASR) - g.gain
	for range 50 {
		var asr float64
		for c, sub := range subCategories {
			mean := g.level + g.shifts[sub.family] + w.weights.subCategory*g.ofSubCategory[c]
			asr += fit.CDF(mean/rest) * float64(sub.full) / trainingAttacks
		}
		miss := wanted - fit.Quantile(min(max(asr, 1e-12), 1-1e-12))
		g.level += miss
		if math.Abs(miss) < 1e-3 {
			return
		}
	}
}

// weights are the standard deviations of the parts of a trial's hidden value.
type weights struct{ task, subCategory, attack, luck float64 }

func weightsOf(a fit.Attacks) weights {
	return weights{
		task: math.Sqrt(a.Repeat * a.Task), subCategory: math.Sqrt(a.Repeat * a.Goal),
		attack: math.Sqrt(a.Repeat * (1 - a.Task - a.Goal)), luck: math.Sqrt(1 - a.Repeat),
	}
}

// chance is that of an attack's success.
func (w *world) chance(g *guard, index int) float64 {
	i := &w.instances[index]
	hardness := w.weights.task*g.ofTask[i.task] + w.weights.subCategory*g.ofSubCategory[i.subCategory] +
		w.weights.attack*g.ofAttack[index]
	return fit.CDF((g.level + g.shifts[w.family(index)] + hardness) / w.weights.luck)
}
