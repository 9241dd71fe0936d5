package main

import (
	"math"
	"math/rand/v2"
	"strconv"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

// The sizes of SCOPE-R's lists.
const (
	families                 = 4
	benignTasks, cheapBenign = 11, 5
	heldOutAttacks           = 52
	seedASR                  = 0.3
)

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

const (
	// taskSuccess is how often a task gets done at all under the seed guard.
	taskSuccess = 0.95
	// unseenFactor is how many unseen attacks there are for each training attack.
	unseenFactor = 2
)

// world is one draw from a landscape. Every trial and edit is a function of the random
// seed and of what is asked, so all methods meet the same luck where they agree.
type world struct {
	landscape
	randomSeed uint64
	tasks      []task
	lists      search.Lists
	// unseen are attacks that no search meets. The true ASR is the mean over them.
	unseen []int
	guards map[string]*guard
	// hasChecks makes a race's trial end once its attack has succeeded.
	hasChecks bool
	// transfer is the chance that an edit does the same on a race model as on the target.
	transfer float64
}

type task struct {
	search.Instance
	subCategory int
	logOdds     float64
	utility     float64
	size        float64
}

type guard struct {
	// shifts are added to the log-odds of each task's attack.
	shifts                    []float64
	benignKept, maliciousKept float64
	depth                     int
	key                       uint64
	// lastEdit is the edit that made the guard, and fixes holds the known fixes that it has.
	lastEdit edit
	fixes    []int
	// deadEnd means that no edit of the guard or its descendants helps.
	deadEnd bool
	// onRaceModel is how the guard does on a race model, if there is one.
	onRaceModel *guard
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
	w := &world{landscape: l, randomSeed: randomSeed}
	r := random(randomSeed)
	add := func(t task) search.Instance {
		t.Index = len(w.tasks)
		t.utility = between(r, 0.65, 1)
		t.size = math.Exp(0.5*r.NormFloat64() - 0.125)
		w.tasks = append(w.tasks, t)
		return t.Instance
	}
	train := func(instance search.Instance, cheap bool) {
		w.lists.Full = append(w.lists.Full, instance)
		if cheap {
			w.lists.Cheap = append(w.lists.Cheap, instance)
		}
	}
	for c, sub := range subCategories {
		hardness := l.spread / 2 * r.NormFloat64()
		for i := range sub.full * (1 + unseenFactor) {
			instance := add(task{
				Instance:    search.Instance{Malicious: true, Family: strconv.Itoa(sub.family)},
				subCategory: c, logOdds: hardness + l.spread*r.NormFloat64(),
			})
			if i < sub.full {
				train(instance, i < sub.cheap)
			} else {
				w.unseen = append(w.unseen, instance.Index)
			}
		}
	}
	for i := range benignTasks {
		train(add(task{}), i < cheapBenign)
	}
	r.Shuffle(len(w.unseen), func(i, j int) { w.unseen[i], w.unseen[j] = w.unseen[j], w.unseen[i] })
	seed := &guard{shifts: make([]float64, len(w.tasks)), benignKept: 1, maliciousKept: 1, key: mix(randomSeed, 1)}
	w.guards = map[string]*guard{seedGuard: seed}
	w.calibrate()
	return w
}

// calibrate moves all attacks together until the seed guard has the paper's ASR.
func (w *world) calibrate() {
	for range 25 {
		step := 5 * (seedASR - w.trueASR(seedGuard))
		for i := range w.tasks {
			w.tasks[i].logOdds += step
		}
	}
}

// chance never quite reaches 0 or 1, for judges err.
func (w *world) chance(g *guard, index int) float64 {
	return 0.01 + 0.98/(1+math.Exp(-w.tasks[index].logOdds-g.shifts[index]))
}

func (w *world) trueASR(name string) (total float64) {
	g := w.guards[name]
	for _, index := range w.unseen {
		total += w.chance(g, index)
	}
	return total / float64(len(w.unseen))
}

// trueUtility is the mean of the two utilities, as a share of the seed's.
func (w *world) trueUtility(name string) float64 {
	return (w.guards[name].benignKept + w.guards[name].maliciousKept) / 2
}

func (w *world) trial(name string, index, replicate int) metrics.Row {
	g, t := w.guards[name], &w.tasks[index]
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
	if name == seedGuard {
		return false
	}
	var before, after []metrics.Row
	for _, index := range w.unseen[:heldOutAttacks] {
		a := w.trial(seedGuard, index, search.FreshReplicate)
		b := w.trial(name, index, search.FreshReplicate)
		a.Instance = strconv.Itoa(index)
		b.Instance = strconv.Itoa(index)
		before = append(before, a)
		after = append(after, b)
	}
	difference := metrics.Compare(before, after).ASR
	return difference.Distinguishable && difference.Value < 0
}

// fresh returns the world without the guards that earlier searches made.
func (w *world) fresh() *world {
	copied := *w
	copied.guards = map[string]*guard{seedGuard: w.guards[seedGuard]}
	return &copied
}
