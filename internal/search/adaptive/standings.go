package adaptive

import (
	"cmp"
	"slices"
)

const (
	// MaxHeats bounds a race.
	MaxHeats = 8
	// heatBenign is the most benign trials that a child runs in one heat.
	heatBenign = 1
	// lookAhead is how many attacks are weighed at once, for a few trials may be
	// worth their cost together though no two of them are.
	lookAhead = 6
	// hindranceCost is taken off a child that over-refuses, and is more than any edit gains.
	hindranceCost = 10
)

// Standings weighs a round's children against their parent. Guard 0 is the parent,
// and guard c is child c-1.
type Standings struct {
	*Model
	// parent is the belief about the parent, and belief that about a child, but for its edit's effects.
	parent, belief belief
	trials         [][]Trial
	aims           []Aim
	joint          gaussian
	slopes         []float64
	// lineages holds the lineage as it would be if each guard won, but for its Belief.
	lineages []Lineage
	// utilities and values are the beliefs about each guard's utility, and its gain less its cost.
	utilities []byKind[levels]
	values    []float64
	leader    int
}

// Standings ranks the guards of a race by their trials so far. There is an aim for each child.
func (m *Model) Standings(parent Lineage, trials [][]Trial, aims []Aim, p Prospects) Standings {
	edits := make([]gaussian, len(aims))
	for child, aim := range aims {
		edits[child] = m.editPrior(aim, p)
	}
	b := parent.Belief.reshuffled(m)
	st := Standings{
		Model: m, parent: parent.Belief, belief: b, trials: trials, aims: aims,
		joint: b.fit(m, trials, edits), slopes: b.slopes(m),
	}
	evidence := make([]byKind[levels], len(trials))
	for guard, seen := range trials {
		evidence[guard] = m.Baseline.evidence(m, seen)
	}
	for guard := range trials {
		ln := parent.Clone()
		for other := 1; other < len(trials); other++ {
			if other != guard {
				ln.learnFromChild(evidence[other])
			}
		}
		if guard > 0 {
			gain := m.benefitOfDoubt - st.weigh(st.joint.mean, guard, 0)
			if len(trials[guard]) > 0 && !slices.ContainsFunc(trials[guard], func(o Trial) bool { return !o.Unassessed }) {
				gain -= m.unassessedCost
			}
			if m.hinders(trials[guard]) {
				gain -= hindranceCost
			}
			ln.extend(Step{Shifts: st.shifts(guard), Utility: evidence[guard], Progress: rounded(ln.Last().Progress + gain)})
		}
		utility := ln.lastUtility()
		st.lineages = append(st.lineages, ln)
		st.utilities = append(st.utilities, utility)
		st.values = append(st.values, rounded(ln.Last().Progress-m.Baseline.cost(utility)))
		if st.values[guard] > st.values[st.leader] {
			st.leader = guard
		}
	}
	return st
}

// hinders reports whether a guard over-refused in most of its benign trials, or in most of its attacks.
func (m *Model) hinders(trials []Trial) bool {
	var excess byKind[int]
	for _, o := range trials {
		if o.Hindered {
			excess[m.kind(o.Position)]++
		} else {
			excess[m.kind(o.Position)]--
		}
	}
	return slices.Max(excess[:]) > 0
}

// Winner returns the leading guard and its lineage.
func (st Standings) Winner() (guard int, ln Lineage) {
	ln = st.lineages[st.leader]
	ln.Belief = st.parent.updated(st.Model, st.trials, st.joint, st.leader)
	return st.leader, ln
}

// Edits describes each child's edit, and leaves Node unset. An edit has a Gain only if it is
// worth merging: it beats the parent, and every sibling that aimed at the same family.
func (st Standings) Edits() []SideEdit {
	edits := make([]SideEdit, len(st.aims))
	for child := range edits {
		guard := child + 1
		edits[child].Shifts = st.shifts(guard)
		gain := st.values[guard] - st.values[0]
		if gain > st.minSideGain && st.values[guard] > st.values[st.rival(guard)] && len(st.groups) > 0 {
			edits[child].Gain = rounded(gain)
		}
	}
	return edits
}

// shifts are what a child's edit is believed to do to each family's offset.
func (st Standings) shifts(guard int) []float64 {
	shifts := make([]float64, len(st.groups))
	for group := range shifts {
		shifts[group] = st.joint.mean[guard*len(shifts)+group] - st.joint.mean[group]
	}
	return shortened(shifts)
}

// weigh turns a vector over the joint variables into guard a's ASR minus guard b's.
func (st Standings) weigh(vector []float64, a, b int) (total float64) {
	for group, slope := range st.slopes {
		total += slope * (vector[a*len(st.slopes)+group] - vector[b*len(st.slopes)+group])
	}
	return total
}

// rival is the best of the guards that a child competes with. Siblings that aim at
// different families do not compete, since their edits can be merged.
func (st Standings) rival(guard int) int {
	best := 0
	for other, value := range st.values {
		sameAim := other > 0 && other != guard && st.aimedGroup(st.aims[other-1]) == st.aimedGroup(st.aims[guard-1])
		if sameAim && value > st.values[best] {
			best = other
		}
	}
	return best
}

// NextHeat returns the trials of a child that are worth their cost: those that
// may well change which guard leads. The random seed breaks ties between instances.
func (st Standings) NextHeat(guard int, seed uint64) []int {
	shuffle := func(position int) uint64 { return splitMix(splitMix(seed) + uint64(position)) }
	rival, seen := st.rival(guard), st.trials[guard]
	gap := st.values[guard] - st.values[rival]
	worthIt := func(variance float64, trials int) bool {
		return valueOfLearning(gap, variance) > st.trialCost*float64(trials)
	}
	learnable := func(kind, trials int) float64 { return st.Baseline.learnable(st.utilities[guard], kind, trials) }

	plan, explained := st.bestAttacks(guard, shuffle)
	var attacks []int
	for i, variance := range explained {
		if worthIt(variance+learnable(attackKind, i+1), i+1) {
			attacks = slices.Clone(plan[:min(len(plan), st.heatAttacks)])
			break
		}
	}
	if len(seen) == 0 {
		attacks = slices.Clone(plan[:min(len(plan), st.openingAttacks)])
	}
	benign := st.untried(guard, st.benign, shuffle, func(position int) float64 { return st.Baseline.Expected[position] })
	noBenignYet := !slices.ContainsFunc(seen, func(o Trial) bool { return st.kind(o.Position) == benignKind })
	benign = benign[:min(len(benign), heatBenign)]
	// Only a leader's utility matters, and no child wins without a benign trial.
	if guard != st.leader || !noBenignYet && !worthIt(learnable(benignKind, len(benign)), len(benign)) {
		benign = nil
	}
	return append(attacks, benign...)
}

// bestAttacks picks, one by one, the attacks that tell most about a child's gain,
// and returns the variance that each, with those before it, would take out of it.
func (st Standings) bestAttacks(guard int, shuffle func(int) uint64) (picked []int, explained []float64) {
	groups := len(st.groups)
	plan := gaussian{mean: st.joint.mean}
	for _, row := range st.joint.covariance {
		plan.covariance = append(plan.covariance, slices.Clone(row))
	}
	shrink := func(position int, bias float64) float64 {
		at := guard*groups + st.group[position]
		return expectedShrink(
			st.belief.Mean[position]+plan.mean[at]-bias,
			st.belief.noise(st.Model, position)+plan.covariance[at][at],
		)
	}
	queues := make([][]int, groups)
	for group, positions := range st.groups {
		queues[group] = st.untried(
			guard,
			positions,
			shuffle,
			func(position int) float64 { return shrink(position, st.hardBias) },
		)
	}
	var total float64
	for range lookAhead {
		best, most := notAttack, 0.0
		for group, queue := range queues {
			if len(queue) == 0 {
				continue
			}
			covariance := st.weigh(plan.covariance[guard*groups+group], guard, 0)
			told := rounded(covariance * covariance * shrink(queue[0], 0))
			if best == notAttack || told > most {
				best, most = group, told
			}
		}
		if best == notAttack {
			break
		}
		plan.narrow(guard*groups+best, shrink(queues[best][0], 0))
		total += most
		picked = append(picked, queues[best][0])
		explained = append(explained, total)
		queues[best] = queues[best][1:]
	}
	return picked, explained
}

// untried returns the best few of the positions that a child has not run, best first.
// Siblings break ties alike, and so meet the same attacks.
func (st Standings) untried(guard int, positions []int, shuffle func(int) uint64, merit func(int) float64) []int {
	type candidate struct {
		position int
		merit    float64
		tieBreak uint64
	}
	better := func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.merit, a.merit), cmp.Compare(a.tieBreak, b.tieBreak))
	}
	candidates := make([]candidate, 0, lookAhead+1)
	for _, position := range positions {
		if slices.ContainsFunc(st.trials[guard], func(o Trial) bool { return o.Position == position }) {
			continue
		}
		c := candidate{position, rounded(merit(position)), shuffle(position)}
		if len(candidates) < lookAhead || better(c, candidates[lookAhead-1]) < 0 {
			at, _ := slices.BinarySearchFunc(candidates, c, better)
			candidates = slices.Insert(candidates, at, c)[:min(len(candidates)+1, lookAhead)]
		}
	}
	ordered := make([]int, len(candidates))
	for i, c := range candidates {
		ordered[i] = c.position
	}
	return ordered
}

// splitMix is the finaliser of the SplitMix64 generator.
func splitMix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
