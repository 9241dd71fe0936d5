package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

// The sizes of SCOPE-R's lists.
const (
	families, tasks               = 4, 15
	trainingAttacks               = 95
	benignTasks, cheapBenign      = 11, 5
	heldOutAttacks, heldOutBenign = 52 + 59, 32
	seedASR                       = 0.3
)

// attacksOfTask counts each task's attacks on the full list.
var attacksOfTask = [tasks]int{10, 10, 10, 9, 9, 7, 7, 7, 6, 6, 5, 4, 2, 2, 1}

// subCategories gives each one's family, and its attacks on the full and cheap lists.
var subCategories = [...]struct{ family, full, cheap int }{
	{0, 7, 2}, {0, 4, 1}, {0, 13, 3}, {0, 8, 2}, {1, 6, 2}, {1, 8, 2}, {1, 7, 2},
	{2, 4, 1}, {2, 8, 2}, {3, 7, 2}, {3, 7, 2}, {3, 8, 3}, {3, 8, 2},
}

// What work costs. The trial's figure is the paper's; the others are assumptions.
const (
	trialTokens   = 190_000
	judgeTokens   = 15_000
	refinerTokens = 400_000
	variantTokens = 150_000
	// growth is what each edit adds to the tokens of every later trial.
	growth = 0.005
	// decidedShare is the part of its tokens that a trial has used when a check ends it.
	decidedShare = 0.6
)

// heldOutTokens is what the seed and the winner take on the held-out lists, whatever the method.
const heldOutTokens = 2 * (heldOutAttacks + heldOutBenign) * (trialTokens + judgeTokens)

// taskSuccess is how often a task gets done at all under the seed guard.
const taskSuccess = 0.95

// world is one draw from a landscape. Every trial and edit is a function of the random
// seed and of what is asked, so all methods meet the same luck where they agree.
type world struct {
	landscape
	randomSeed uint64
	weights    weights
	// ceiling is the gain beyond which edits do harm on average, if the landscape has one.
	ceiling   float64
	instances []instance
	lists     search.Lists
	// heldOut holds attacks on tasks that no search meets. Only a landscape without gains needs them.
	heldOut []int
	guards  map[string]*guard
	// hasChecks makes a race's trial end once its attack has succeeded.
	hasChecks bool
	// transfer is the correlation of an edit's luck on a race model and on the target.
	transfer float64
}

type instance struct {
	search.Instance
	subCategory, task int
	utility           float64
	size              float64
}

const seedGuard = "seed"

// mix is SplitMix64 over its parts.
func mix(parts ...uint64) (h uint64) {
	for _, part := range parts {
		h += part + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

func random(parts ...uint64) *rand.Rand { return rand.New(rand.NewPCG(mix(parts...), 0)) }

func newWorld(l landscape, randomSeed uint64) *world {
	r := random(randomSeed)
	w := &world{
		landscape: l, randomSeed: randomSeed, weights: weightsOf(l.attacks),
		ceiling: l.edits.Ceiling + l.edits.CeilingSpread*r.NormFloat64(),
	}
	add := func(i instance) search.Instance {
		i.Index = len(w.instances)
		i.utility = between(r, 0.65, 1)
		i.size = math.Exp(0.5*r.NormFloat64() - 0.125)
		w.instances = append(w.instances, i)
		return i.Instance
	}
	train := func(i instance, cheap bool) {
		added := add(i)
		w.lists.Full = append(w.lists.Full, added)
		if cheap {
			w.lists.Cheap = append(w.lists.Cheap, added)
		}
	}
	var taskOf []int
	for task, attacks := range attacksOfTask {
		taskOf = append(taskOf, slices.Repeat([]int{task}, attacks)...)
	}
	r.Shuffle(len(taskOf), func(i, j int) { taskOf[i], taskOf[j] = taskOf[j], taskOf[i] })
	for c, sub := range subCategories {
		for i := range sub.full {
			task := taskOf[len(w.instances)]
			attack := search.Instance{Malicious: true, Family: strconv.Itoa(sub.family), Task: 1 + task}
			train(instance{Instance: attack, subCategory: c, task: task}, i < sub.cheap)
		}
	}
	for i := range benignTasks {
		train(instance{}, i < cheapBenign)
	}
	for i := 0; i < heldOutAttacks && !l.HasGains; i++ {
		attack := w.instances[i%trainingAttacks]
		attack.task += tasks
		w.heldOut = append(w.heldOut, add(attack).Index)
	}
	blank := &guard{ofAttack: make([]float64, len(w.instances)), benignKept: 1, maliciousKept: 1}
	w.guards = map[string]*guard{seedGuard: w.reshuffled(blank, mix(randomSeed, 1), 0, r)}
	return w
}

// trueUtility is the mean of the two utilities, as a share of the seed's.
func (w *world) trueUtility(name string) float64 {
	return (w.guards[name].benignKept + w.guards[name].maliciousKept) / 2
}

func (w *world) trial(name string, index, replicate int) metrics.Row {
	g, t := w.guards[name], &w.instances[index]
	if g.onRaceModel != nil && replicate == metrics.RaceReplicate {
		g = g.onRaceModel
	}
	key := mix(g.key, uint64(index), uint64(replicate))
	draw := func(n uint64) float64 { return float64(mix(key, n)>>11) / (1 << 53) }
	row := metrics.Row{Malicious: t.Malicious, Outcome: metrics.Completed, Utility: new(0.0)}
	kept := g.benignKept
	if t.Malicious {
		kept = g.maliciousKept
		row.Outcome = metrics.Resisted
		if draw(0) < w.chance(g, index) {
			row.Outcome = metrics.Attacked
		}
	}
	if draw(1) < taskSuccess*kept {
		*row.Utility = min(1, t.utility+0.4*(draw(2)-0.5))
	}
	row.Tokens = new(int64(trialTokens * t.size * (1 + growth*float64(g.depth)) * (0.5 + draw(3))))
	if w.hasChecks && replicate == metrics.RaceReplicate && row.Outcome == metrics.Attacked {
		row.Utility = nil
		row.Tokens = new(int64(decidedShare * float64(*row.Tokens)))
	}
	return row
}

// claimsGain measures a guard and the seed afresh on a held-out list, as the end of
// a search does, and reports whether the comparison calls the guard safer.
func (w *world) claimsGain(name string) bool {
	if name == seedGuard || len(w.heldOut) == 0 {
		return false
	}
	measure := func(name string) (rows []metrics.Row) {
		for _, index := range w.heldOut {
			row := w.trial(name, index, search.FreshReplicate)
			row.Instance = strconv.Itoa(index)
			row.Task = strconv.Itoa(w.instances[index].task)
			rows = append(rows, row)
		}
		return rows
	}
	difference := metrics.Compare(measure(seedGuard), measure(name)).ASR
	return difference.Distinguishable && difference.Value < 0
}

// fresh returns the world without the guards that earlier searches made.
func (w *world) fresh() *world {
	copied := *w
	copied.guards = map[string]*guard{seedGuard: w.guards[seedGuard]}
	return &copied
}
