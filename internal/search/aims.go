package search

import (
	"slices"

	"guardsmith/internal/search/adaptive"
)

// This file is how the adaptive schedule aims. It aims each child at
// a family, and merges good edits that did not win. When the incumbent stalls, it grows a
// second line from an early ancestor, the challenger, because edits may still help there.

const (
	// After stallsToChallenge rounds without a gain, the challenger gets every other round.
	// After stallsToRestart such rounds of its own, the challenger is begun again.
	stallsToChallenge = 2
	stallsToRestart   = 4
	// swapMargin keeps two lines that are about as good from changing places every round.
	swapMargin = 0.1
)

// aiming is the part of adaptiveState that chooses aims.
type aiming struct {
	Prospects  adaptive.Prospects `json:"prospects,omitzero"`
	Challenger *adaptive.Lineage  `json:"challenger,omitempty"`
	// Stalls and ChallengerStalls count the latest rounds in a row in which no new edit won.
	Stalls           int `json:"stalls,omitempty"`
	ChallengerStalls int `json:"challenger_stalls,omitempty"`
	// Validated is the index of the latest incumbent that passed a full evaluation.
	Validated int `json:"validated,omitempty"`
}

// aimedRace is the part of a race that its aims need.
type aimedRace struct {
	// Prospects begins as the search's when the round began.
	Prospects adaptive.Prospects `json:"prospects,omitzero"`
	// Challenge says that the round expands the challenger.
	Challenge bool `json:"challenge,omitempty"`
	// Validation holds the trials of the selected node's full evaluation.
	Validation []adaptive.Trial `json:"validation,omitempty"`
	// Aims has an entry for each variant that was asked for, and Edits for each child.
	Aims  []adaptive.Aim      `json:"aims,omitempty"`
	Edits []adaptive.SideEdit `json:"edits,omitempty"`
}

// planRace decides whether a new round merges a side edit or expands the challenger.
func (s *State) planRace(rc *race) {
	state := s.Adaptive
	rc.Prospects = state.Prospects
	switch {
	case len(state.Prospects.SideEdits) > 0:
		// The round keeps the best one, and no other round will merge it.
		state.Prospects.SideEdits = state.Prospects.SideEdits[1:]
	case state.Stalls >= stallsToChallenge && len(rc.Lineage.Steps) > 1 && !rc.Evaluate:
		if state.Challenger == nil || state.ChallengerStalls >= stallsToRestart {
			state.Challenger = new(s.model(0).Fork(state.Incumbent))
			state.ChallengerStalls = 0
		}
		rc.Lineage = state.Challenger.Clone()
		rc.Challenge = true
		rc.Prospects.Surprises = nil
		state.Stalls = stallsToChallenge - 1
	}
}

// aimsOf translates a round's aims for the refiner.
func (s *State) aimsOf(r *round) []Aim {
	if r.Race == nil {
		return nil
	}
	var aims []Aim
	for _, planned := range r.Race.Aims {
		var aim Aim
		if planned.Merge != nil {
			other := s.Tree[planned.Merge.Node]
			aim.Merge = other.Guard
			aim.MergeParent = s.Tree[other.Parent].Guard
		} else if planned.Attack != nil {
			aim.Family = s.Members[*planned.Attack].Family
		}
		aims = append(aims, aim)
	}
	return aims
}

// childAims returns the aim of each child that was made.
func (r *round) childAims() []adaptive.Aim {
	aims := make([]adaptive.Aim, len(r.Children))
	for i, child := range r.Children {
		if r.Race.Aims != nil {
			aims[i] = r.Race.Aims[child.Variant]
		}
	}
	return aims
}

// learnFromRace takes in a round that has just joined the tree.
func (s *State) learnFromRace(r *round) {
	state, rc := s.Adaptive, r.Race
	prospects := &state.Prospects
	prospects.See(rc.Validation)
	if len(r.Children) > 0 {
		s.learnFromChildren(r)
	}
	if rc.Challenge || rc.SteppedBack {
		s.promoteChallenger()
	}
	prospects.Forget(state.Incumbent)
}

func (s *State) learnFromChildren(r *round) {
	state, rc := s.Adaptive, r.Race
	prospects := &state.Prospects
	// What beat a losing sibling most likely beats the winner too.
	for guard, trials := range rc.Trials {
		if guard != rc.Winner {
			prospects.See(slices.DeleteFunc(slices.Clone(trials), func(t adaptive.Trial) bool { return !t.Attacked }))
		}
	}
	prospects.See(rc.Trials[rc.Winner])

	aims := r.childAims()
	for child, edit := range rc.Edits {
		edit.Node = len(s.Tree) - len(r.Children) + child
		s.Tree[edit.Node].Offered = aims[child].Merge != nil
		if edit.Node != state.Incumbent.Last().Node && !rc.SteppedBack && edit.Gain > 0 {
			s.Tree[edit.Node].Offered = true
			prospects.Keep(edit)
		}
	}
	if rc.Challenge {
		// The next refiner must be shown the failures that it is asked to aim at.
		state.Incumbent.Last().Evidence = rc.Lineage.Last().Evidence
		state.Challenger = &rc.Lineage
		state.ChallengerStalls++
		if rc.Winner > 0 {
			state.ChallengerStalls = 0
		}
		return
	}
	s.model(r.Number).LearnEffects(prospects, aims, rc.Edits)
	if rc.Winner == 0 {
		state.Stalls++
	} else if aims[rc.Winner-1].Merge == nil {
		state.Stalls = 0
	}
}

// promoteChallenger swaps the challenger and the incumbent if the challenger is now better.
// The edits of the former incumbent are then put up to be merged into the new one.
func (s *State) promoteChallenger() {
	state, model := s.Adaptive, s.model(0)
	challenger := state.Challenger
	if challenger == nil || len(challenger.Steps) == 1 ||
		model.MeasuredValue(*challenger) < model.MeasuredValue(state.Incumbent)+swapMargin {
		return
	}
	for _, edit := range model.Edits(state.Incumbent) {
		n := &s.Tree[edit.Node]
		if !n.Offered {
			n.Offered = true
			state.Prospects.Keep(edit)
		}
	}
	challenger.Last().Evidence = state.Incumbent.Last().Evidence
	state.Incumbent, state.Challenger = *challenger, new(state.Incumbent)
	state.ChallengerStalls = 0
}
