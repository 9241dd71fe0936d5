package search

import (
	"cmp"
	"slices"
)

// The validation list is the part of the full list that the adaptive schedule's full
// evaluations run. The held-out lists are a search's result, so it spends
// on training figures only what the utility floor and the first refinement need.
const (
	validationAttacks = 16
	validationBenign  = 12
)

// evaluated returns the positions that a full evaluation runs first.
func (s *State) evaluated() []int {
	if !s.races() {
		return s.positions(onFull)
	}
	attacks := s.positions(func(m member) bool { return m.OnFull && m.Malicious })
	benign := s.positions(func(m member) bool { return m.OnFull && !m.Malicious })
	chosen := slices.Concat(s.spread(attacks, validationAttacks), s.spread(benign, validationBenign))
	slices.Sort(chosen)
	return chosen
}

// spread takes up to n of the positions, evenly spaced within each family, so that every
// family has about its share.
func (s *State) spread(positions []int, n int) []int {
	if len(positions) <= n {
		return positions
	}
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(s.Members[a].Family, s.Members[b].Family) })
	chosen := make([]int, n)
	for i := range chosen {
		chosen[i] = positions[(2*i+1)*len(positions)/(2*n)]
	}
	return chosen
}

// confirming reports whether a round must run the rest of the full list, because its
// node seems to meet the target.
func (s *State) confirming(r *round) bool {
	return r.Reached && len(r.Full.Jobs) == 1 && r.Full.Tally.Trials() < len(s.positions(onFull))
}

// lastValidated is the adaptive schedule's result. The validation list is too short
// to rank guards, so the races do that, and it only checks that their winner can win.
func (s *State) lastValidated() int {
	last := s.Adaptive.Validated
	if !s.canWin(s.Tree[last].Full) {
		last = 0 // A tie-break has since shown more of the seed.
	}
	for _, r := range s.Open {
		if r.Full != nil && !r.Race.SteppedBack && s.canWin(r.Full) {
			last = r.Node
		}
	}
	return last
}

// EvaluationTrials is what a full evaluation takes, unless it must confirm the target.
func (s *State) EvaluationTrials() int { return len(s.evaluated()) }
