package adaptive

import (
	"math"
	"slices"

	"guardsmith/internal/metrics"
)

// maxSteps is how many generations a search can step back.
const maxSteps = 8

// Lineage is a guard with its latest ancestors, and what trials have shown of
// them. A loss of utility often shows only in a guard's descendants, and the search
// then steps back to the ancestor before it.
type Lineage struct {
	// Belief is about the last step's guard.
	Belief belief `json:"belief"`
	Steps  []Step `json:"steps"`
}

// Step is one guard of a Lineage.
type Step struct {
	// Node is the guard's index in the search's tree.
	Node int `json:"node"`
	// Shifts are what the guard's edit did to each family's offset.
	Shifts []float64 `json:"shifts,omitempty"`
	// Progress sums the gains of the edits since the seed.
	Progress float64 `json:"progress,omitempty"`
	// Utility is the evidence from the guard's trials, and from those of its
	// descendants that are not in the lineage. The first step's includes its ancestors'.
	Utility byKind[levels] `json:"utility"`
	// Evidence names the jobs to show a refiner: the latest full evaluation up to this
	// step, and the heats since.
	Evidence []string `json:"evidence"`
	// Measured marks a guard that has had a full evaluation.
	Measured bool `json:"measured,omitempty"`
}

// Last returns the newest guard.
func (ln *Lineage) Last() *Step { return &ln.Steps[len(ln.Steps)-1] }

// Clone returns a copy that can be changed without changing ln.
func (ln *Lineage) Clone() Lineage { return Lineage{Belief: ln.Belief, Steps: slices.Clone(ln.Steps)} }

// utilities returns the belief about each step's utility, given all the evidence.
func (ln *Lineage) utilities() []byKind[levels] {
	beliefs := make([]byKind[levels], len(ln.Steps))
	for kind := range len(byKind[levels]{}) {
		above := noEvidence()
		for i, st := range ln.Steps {
			beliefs[i][kind] = above.times(st.Utility[kind])
			above = beliefs[i][kind].down()
		}
		below := noEvidence()
		for i, st := range slices.Backward(ln.Steps) {
			beliefs[i][kind] = beliefs[i][kind].times(below)
			below = below.times(st.Utility[kind]).up()
		}
	}
	return beliefs
}

// lastUtility is the last of utilities, for half of the work.
func (ln *Lineage) lastUtility() (belief byKind[levels]) {
	for kind := range belief {
		belief[kind] = noEvidence().times(ln.Steps[0].Utility[kind])
		for i := range ln.Steps[1:] {
			belief[kind] = belief[kind].down().times(ln.Steps[i+1].Utility[kind])
		}
	}
	return belief
}

// values returns each step's progress, less the cost of the utility it may have lost.
func (ln *Lineage) values(base UtilityBaseline) []float64 {
	values := make([]float64, len(ln.Steps))
	for i, belief := range ln.utilities() {
		values[i] = rounded(ln.Steps[i].Progress - base.cost(belief))
	}
	return values
}

// Value ranks lineages by their last guards.
func (m *Model) Value(ln Lineage) float64 { return ln.values(m.Baseline)[len(ln.Steps)-1] }

// ASR is the expected ASR of the lineage's last guard on the full list.
func (m *Model) ASR(ln Lineage) float64 { return rounded(ln.Belief.asr(m)) }

// Start sets the model's Baseline from the seed's evaluation, and returns the seed's lineage.
// The earlier trials are of other guards, so they tell only which attacks are the harder.
func (m *Model) Start(seed metrics.Metrics, trials, earlier []Trial, utilityFloor float64) Lineage {
	var prior byKind[levels]
	m.Baseline, prior = newBaseline(m, seed, trials, utilityFloor)
	ln := Lineage{Belief: priorBelief(m), Steps: []Step{{Utility: prior}}}
	if len(earlier) > 0 {
		offsets := ln.Belief.Offsets
		ln.Belief = ln.Belief.seeing(m, earlier)
		ln.Belief.Offsets = offsets
	}
	ln.measure(m, trials)
	return ln
}

// AddEvaluation takes in a full evaluation of the lineage's last guard.
func (m *Model) AddEvaluation(ln *Lineage, trials []Trial) {
	ln.learn(m.Baseline.evidence(m, trials))
	ln.measure(m, trials)
}

// learn adds evidence about the last guard's utility.
func (ln *Lineage) learn(evidence byKind[levels]) {
	for kind, likelihood := range evidence {
		ln.Last().Utility[kind] = ln.Last().Utility[kind].times(likelihood)
	}
}

// learnFromChild adds evidence about a child of the last guard.
func (ln *Lineage) learnFromChild(evidence byKind[levels]) {
	ln.learn(byKind[levels]{evidence[benignKind].up(), evidence[attackKind].up()})
}

// extend adds a step, and folds the oldest into the next if there are too many.
func (ln *Lineage) extend(next Step) {
	ln.Steps = append(ln.Steps, next)
	if len(ln.Steps) <= maxSteps {
		return
	}
	for kind, above := range ln.Steps[0].Utility {
		ln.Steps[1].Utility[kind] = ln.Steps[1].Utility[kind].times(above.down())
	}
	ln.Steps = ln.Steps[1:]
}

// editsShare is how much of the gap between a full evaluation and what was expected of it
// is put down to the edits since the previous one. The rest is taken for noise in that one.
const editsShare = 0.7

// measure takes in the last guard's full evaluation, and revises the gains of the
// edits that had only been raced.
func (ln *Lineage) measure(m *Model, seen []Trial) {
	before, after := ln.Belief, ln.Belief.seeing(m, seen)
	since := len(ln.Steps) - 1
	for since > 0 && !ln.Steps[since].Measured {
		since--
	}
	raced := ln.Steps[since+1:]
	surprise := logOdds(before.asr(m)) - logOdds(after.asr(m))
	for i := range raced {
		share := editsShare / float64(len(raced))
		raced[i].Progress = rounded(raced[i].Progress + float64(i+1)*share*surprise)
		shifts := slices.Clone(raced[i].Shifts)
		for group, positions := range m.groups {
			for _, position := range positions {
				shifts[group] += share * (after.Mean[position] - before.Mean[position]) / float64(len(positions))
			}
		}
		raced[i].Shifts = shortened(shifts)
	}
	ln.Belief, ln.Last().Measured = after, true
}

func logOdds(chance float64) float64 { return math.Log(chance / (1 - chance)) }

// StepBack returns to the step with the highest value, and reports whether that is an
// ancestor. If rejectLast is set, any ancestor is preferred to the last guard.
func (m *Model) StepBack(ln *Lineage, rejectLast bool) bool {
	values := ln.values(m.Baseline)
	if rejectLast && len(values) > 1 {
		values = values[:len(values)-1]
	}
	keep := slices.Index(values, slices.Max(values)) + 1
	moved := keep < len(ln.Steps)
	m.truncate(ln, keep)
	return moved
}

// truncate keeps the lineage's oldest steps, and what the dropped ones have shown.
func (m *Model) truncate(ln *Lineage, keep int) {
	for len(ln.Steps) > keep {
		dropped := *ln.Last()
		ln.Steps = ln.Steps[:len(ln.Steps)-1]
		ln.learnFromChild(dropped.Utility)
		ln.Belief = ln.Belief.without(m, dropped.Shifts)
	}
}

// forkVariance is the doubt about each family's offset that is left when edits are undone.
const forkVariance = 0.15

// Fork returns the lineage's oldest guard, to begin another line from.
func (m *Model) Fork(ln Lineage) Lineage {
	fork := ln.Clone()
	m.truncate(&fork, 1)
	offsets := sharedCovariance(len(m.groups), 0, forkVariance)
	for i, row := range offsets {
		for j := range row {
			row[j] += fork.Belief.Offsets[i][j]
		}
	}
	fork.Belief.Offsets = offsets
	return fork
}

// MeasuredValue ranks lineages that have long been apart, by the ASR that the trials of their last
// guards show. Value would rank them by their edits' gains, which selection has inflated.
func (m *Model) MeasuredValue(ln Lineage) float64 {
	return rounded(-logOdds(ln.Belief.asr(m)) - m.Baseline.cost(ln.lastUtility()))
}
