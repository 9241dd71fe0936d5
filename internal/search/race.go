package search

import (
	"slices"
	"strconv"
)

const (
	maxHeats = 8
	// maxEvidence is how many of a line's latest heats a refiner is shown.
	maxEvidence = 24
	// raceReplicate leaves replicate 0 to full evaluations, which thus reuse nothing.
	raceReplicate = 1
)

// race is an adaptive round's own state.
type race struct {
	// Line ends in the selected node at first, and in the next incumbent at last.
	Line line `json:"line"`
	// Retreats is adaptiveState's count when the round began.
	Retreats int `json:"retreats,omitempty"`
	// Checkpoint asks for a full evaluation of the selected node.
	Checkpoint bool `json:"checkpoint,omitempty"`
	// Retreated says that Line has stepped back from the selected node.
	Retreated bool `json:"retreated,omitempty"`
	Heats     int  `json:"heats,omitempty"`
	// Trials, Jobs and Winner number the guards as standings does.
	Trials [][]observation `json:"trials,omitempty"`
	Jobs   [][]string      `json:"jobs,omitempty"`
	Winner int             `json:"winner,omitempty"`
}

// retreat steps back to the best of the line's first few steps, if that is not its last.
func (rc *race) retreat(l layout, y yardstick, among int) {
	if best := rc.Line.bestStep(y, among); best < len(rc.Line.Steps)-1 {
		rc.Line.stepBack(l, best)
		rc.Retreated, rc.Winner = true, 0
	}
}

// runHeat queues the next heat, or names the winner when no trial is worth its price.
func (s *State) runHeat(r *round) {
	rc, l := r.Race, s.layout()
	if rc.Trials == nil {
		rc.Trials, rc.Jobs = make([][]observation, 1+len(r.Children)), make([][]string, 1+len(r.Children))
	}
	st := newStandings(l, s.Adaptive.Yardstick, &rc.Line, rc.Trials)
	shuffle := func(position int) uint64 {
		return scramble(scramble(uint64(s.Seed)+uint64(r.Number)) + uint64(position))
	}
	for guard := 1; guard < len(rc.Trials) && rc.Heats < maxHeats; guard++ {
		if positions := st.nextHeat(guard, shuffle); len(positions) > 0 {
			s.queueEvaluation(r, guard-1, PurposeRace, "-"+strconv.Itoa(rc.Heats+1), everyone(raceReplicate, positions))
		}
	}
	if len(r.Tasks) > 0 {
		rc.Heats++
		return
	}
	evidence := slices.Concat(rc.Line.last().Evidence, rc.Jobs[st.leader])
	// The first job is a full evaluation, which always stays.
	evidence = slices.Delete(evidence, 1, max(1, len(evidence)-maxEvidence))
	rc.Winner, rc.Line = st.leader, st.lines[st.leader]
	rc.Line.Belief, rc.Line.last().Evidence = st.belief.updated(l, rc.Trials, st.leader), evidence
	rc.retreat(l, st.yardstick, len(rc.Line.Steps))
}

// scramble is SplitMix64's finaliser.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
