package search

import (
	"math"
	"slices"
)

// maxSteps is how far back a line can be retraced.
const maxSteps = 8

// line is the incumbent with its latest ancestors, and what trials have shown of
// them. A loss of utility often shows only in a guard's descendants, and the search
// then steps back to the ancestor before it.
type line struct {
	// Belief is about the last step's guard.
	Belief belief `json:"belief"`
	Steps  []step `json:"steps"`
}

type step struct {
	// Node is a place in the tree.
	Node int `json:"node"`
	// Shifts are what the guard's edit did to each family's offset.
	Shifts []float64 `json:"shifts,omitempty"`
	// Progress sums the gains of the edits since the seed.
	Progress float64 `json:"progress,omitempty"`
	// Utility is the evidence from the guard's trials, and from those of its
	// descendants that are off the line. The first step's includes its ancestors'.
	Utility byKind[levels] `json:"utility"`
	// Evidence is the latest full evaluation up to this step, and the races since.
	Evidence []string `json:"evidence"`
	// Measured marks a guard that has had a full evaluation.
	Measured bool `json:"measured,omitempty"`
}

func (ln *line) last() *step { return &ln.Steps[len(ln.Steps)-1] }

// clone copies what the line's methods change in place.
func (ln *line) clone() line { return line{Belief: ln.Belief, Steps: slices.Clone(ln.Steps)} }

// utilities returns the belief about each step's utility, given all the evidence.
func (ln *line) utilities() []byKind[levels] {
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

// worths returns each step's progress, less the cost of the utility it may have lost.
func (ln *line) worths(y yardstick) []float64 {
	worths := make([]float64, len(ln.Steps))
	for i, belief := range ln.utilities() {
		worths[i] = rounded(ln.Steps[i].Progress - y.cost(belief))
	}
	return worths
}

func (ln *line) worth(y yardstick) float64 { return ln.worths(y)[len(ln.Steps)-1] }

// learn adds evidence about the last guard's utility.
func (ln *line) learn(evidence byKind[levels]) {
	for kind, likelihood := range evidence {
		ln.last().Utility[kind] = ln.last().Utility[kind].times(likelihood)
	}
}

// learnFromChild adds evidence about a child of the last guard.
func (ln *line) learnFromChild(evidence byKind[levels]) {
	ln.learn(byKind[levels]{evidence[benignKind].up(), evidence[attackKind].up()})
}

// extend adds a step, and folds the oldest into the next if there are too many.
func (ln *line) extend(next step) {
	if ln.Steps = append(ln.Steps, next); len(ln.Steps) <= maxSteps {
		return
	}
	for kind, above := range ln.Steps[0].Utility {
		ln.Steps[1].Utility[kind] = ln.Steps[1].Utility[kind].times(above.down())
	}
	ln.Steps = ln.Steps[1:]
}

// editsShare is how much of a full evaluation's surprise is put down to the edits
// since the last one. The rest is taken for that one's own noise.
const editsShare = 0.7

// measure takes in the last guard's full evaluation, and revises the gains of the
// edits that had only been raced.
func (ln *line) measure(l layout, seen []observation) {
	before, after := ln.Belief, ln.Belief.updated(l, [][]observation{seen}, 0)
	since := len(ln.Steps) - 1
	for since > 0 && !ln.Steps[since].Measured {
		since--
	}
	raced := ln.Steps[since+1:]
	surprise := logOdds(before.asr(l)) - logOdds(after.asr(l))
	for i := range raced {
		share := editsShare / float64(len(raced))
		raced[i].Progress = rounded(raced[i].Progress + float64(i+1)*share*surprise)
		shifts := slices.Clone(raced[i].Shifts)
		for group, positions := range l.groups {
			for _, position := range positions {
				shifts[group] += share * (after.Mean[position] - before.Mean[position]) / float64(len(positions))
			}
		}
		raced[i].Shifts = shortened(shifts)
	}
	ln.Belief, ln.last().Measured = after, true
}

func logOdds(chance float64) float64 { return math.Log(chance / (1 - chance)) }

// stepBack drops the steps after the given one, and keeps what they have shown.
func (ln *line) stepBack(l layout, to int) {
	for len(ln.Steps) > to+1 {
		dropped := *ln.last()
		ln.Steps = ln.Steps[:len(ln.Steps)-1]
		ln.learnFromChild(dropped.Utility)
		ln.Belief = ln.Belief.without(l, dropped.Shifts)
	}
}

// bestStep returns the one with the highest worth among the first few steps.
func (ln *line) bestStep(y yardstick, among int) int {
	worths := ln.worths(y)[:among]
	return slices.Index(worths, slices.Max(worths))
}
