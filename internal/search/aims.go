package search

import (
	"slices"

	"guardsmith/internal/search/adaptive"
)

// This file is what the adaptive schedule adds from Version2 on. It aims each child at
// a family, and merges good edits that did not win. When the incumbent stalls, it grows a
// second line from an early ancestor, the challenger, because edits may still help there.

const (
	// stallsToChallenge is after how many rounds without a gain the challenger gets every
	// other round, and stallsToRestart after how many of its own it is begun again.
	stallsToChallenge = 2
	stallsToRestart   = 4
)

// aiming is the part of adaptiveState that Version2 adds.
type aiming struct {
	Prospects  adaptive.Prospects `json:"prospects,omitzero"`
	Challenger *adaptive.Lineage  `json:"challenger,omitempty"`
	// Stalls and ChallengerStalls count the latest rounds in a row in which no new edit won.
	Stalls           int `json:"stalls,omitempty"`
	ChallengerStalls int `json:"challenger_stalls,omitempty"`
	// Validated is the index of the latest incumbent that passed a full evaluation.
	Validated int `json:"validated,omitempty"`
}

// aimedRace is the part of a race that Version2 adds.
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
			state.Challenger, state.ChallengerStalls = new(s.model(0).Fork(state.Incumbent)), 0
		}
		rc.Lineage, rc.Challenge, rc.Prospects.Surprises = state.Challenger.Clone(), true, nil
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
			aim.Merge, aim.MergeParent = other.Guard, s.Tree[other.Parent].Guard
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
	if len(r.Children) == 0 {
		return
	}
	// What beat a losing sibling most likely beats the winner too.
	for guard, trials := range rc.Trials {
		if guard != rc.Winner {
			prospects.See(slices.DeleteFunc(slices.Clone(trials), func(t adaptive.Trial) bool { return !t.Attacked }))
		}
	}
	prospects.See(rc.Trials[rc.Winner])

	if aims := r.childAims(); rc.Challenge {
		s.updateChallenger(rc)
	} else {
		s.model(r.Number).LearnEffects(prospects, aims, rc.Edits)
		if rc.Winner == 0 {
			state.Stalls++
		} else if aims[rc.Winner-1].Merge == nil {
			state.Stalls = 0
		}
	}
	for child, edit := range rc.Edits {
		if edit.Node = len(s.Tree) - len(r.Children) + child; edit.Gain > 0 && !rc.SteppedBack {
			prospects.Keep(edit)
		}
	}
	prospects.Forget(state.Incumbent)
}

// updateChallenger swaps the challenger and the incumbent if the challenger is now better.
func (s *State) updateChallenger(rc *race) {
	state, model := s.Adaptive, s.model(0)
	// The next refiner must be shown the failures that it is asked to aim at.
	state.Incumbent.Last().Evidence = rc.Lineage.Last().Evidence
	state.Challenger = &rc.Lineage
	if state.ChallengerStalls++; rc.Winner > 0 {
		state.ChallengerStalls = 0
	}
	if len(rc.Lineage.Steps) > 1 && model.MeasuredValue(rc.Lineage) > model.MeasuredValue(state.Incumbent) {
		state.Incumbent, state.Challenger, state.ChallengerStalls = rc.Lineage, new(state.Incumbent), 0
	}
}
