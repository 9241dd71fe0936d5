package search

import "slices"

// adaptive spends trials where they can change a decision. Each round expands the
// incumbent, and races the children on the attacks that tell most about them. The
// winner, if it beats its parent, is the next incumbent. Races only steer: what is
// reported and what wins comes from full evaluations that reuse no trial.
type adaptive struct{}

type adaptiveState struct {
	// Yardstick is set once, by the seed's evaluation.
	Yardstick yardstick `json:"yardstick"`
	Incumbent line      `json:"incumbent"`
	// Retreats counts the steps back, each of which voids the races then under way.
	Retreats int `json:"retreats,omitempty"`
	// Raced counts the race trials since the last full evaluation began.
	Raced int `json:"raced,omitempty"`
	// Barren counts the latest refinements in a row that gave no child.
	Barren int `json:"barren,omitempty"`
}

const (
	// checkpointSpacing is how many full lists' worth of race trials pass between
	// full evaluations, so that a search that is stopped early has something to show.
	checkpointSpacing = 2
	// maxBarren is how many refinements in a row may give no child.
	maxBarren = 3
)

func (adaptive) first(s *State) *round {
	s.FullEvals++
	s.Adaptive = &adaptiveState{}
	expand := s.Settings.MaxRounds > 0 && s.Settings.MaxFullEvals > 1
	return &round{K: s.Settings.K, Expand: expand, Race: &race{Checkpoint: true}}
}

func (a adaptive) next(s *State) (*round, string) {
	state, reason := s.Adaptive, a.exhausted(s)
	incumbent, closing := state.Incumbent.last(), reason != ""
	measurable := s.Tree[incumbent.Node].Full == nil && s.FullEvals < s.Settings.MaxFullEvals
	// The closing round waits for the others, so as to measure their winner. It is
	// run again, for an ancestor, if that guard proves too costly.
	if closing && (len(s.Open) > 0 || !measurable) {
		return nil, reason
	}
	rc := &race{Line: state.Incumbent.clone(), Retreats: state.Retreats, Checkpoint: measurable && (closing || a.checkpointDue(s))}
	if rc.Checkpoint {
		s.FullEvals++
		state.Raced = 0
	}
	number := min(s.LastRound+1, s.Settings.MaxRounds)
	return &round{Number: number, Node: incumbent.Node, K: s.Settings.K, Expand: !closing, Evidence: incumbent.Evidence, Race: rc}, ""
}

// exhausted gives the reason why no further round may expand a node, if there is one.
func (adaptive) exhausted(s *State) string {
	switch reason := s.spent(); {
	case reason != "":
		return reason
	case s.Adaptive.Barren >= maxBarren:
		return StopNoCandidates
	case s.LastRound+1 == s.Settings.MaxRounds:
		return StopMaxRounds
	default:
		return ""
	}
}

// checkpointDue keeps one full evaluation for the last round, and runs one at a time.
func (adaptive) checkpointDue(s *State) bool {
	if s.FullEvals+1 >= s.Settings.MaxFullEvals || slices.ContainsFunc(s.Open, func(r *round) bool { return r.Race.Checkpoint }) {
		return false
	}
	return s.Adaptive.Raced >= checkpointSpacing*len(s.positions(onFull)) ||
		rounded(s.Adaptive.Incumbent.Belief.asr(s.layout())) <= s.Settings.ASRTarget
}

func (adaptive) measure(s *State, r *round) {
	if r.Race.Checkpoint && r.Full == nil {
		s.queueEvaluation(r, selected, PurposeFull, "", everyone(0, s.positions(onFull)))
	}
}

func (adaptive) rollOut(s *State, r *round) { s.runHeat(r) }

func (adaptive) record(s *State, r *round, res result) {
	rc := r.Race
	if res.Purpose == PurposeRace {
		guard := res.Target + 1
		rc.Trials[guard], rc.Jobs[guard] = append(rc.Trials[guard], observations(res)...), append(rc.Jobs[guard], res.ID)
		return
	}
	r.Full = s.evaluationOf(res, onFull)
	r.Evidence, r.Reached = r.Full.Jobs, s.meetsTarget(r, r.Full)
	m, l, seen := r.Full.metrics(), s.layout(), observations(res)
	if s.isFirst(r) {
		var prior byKind[levels]
		s.Adaptive.Yardstick, prior = newYardstick(l, m, seen, s.Settings.UtilityFloor)
		rc.Line = line{Belief: priorBelief(l), Steps: []step{{Utility: prior}}}
	} else {
		rc.Line.learn(s.Adaptive.Yardstick.evidence(l, seen))
	}
	rc.Line.measure(l, seen)
	rc.Line.last().Evidence = r.Evidence
	among := len(rc.Line.Steps)
	if among > 1 && !s.objective(&s.Baseline.Full).eligible(m) {
		among--
	}
	if rc.retreat(l, s.Adaptive.Yardstick, among); rc.Retreated {
		r.Expand = false
	}
}

func (adaptive) commit(s *State, r *round) string {
	state, rc := s.Adaptive, r.Race
	for _, seen := range rc.Trials {
		state.Raced += len(seen)
	}
	if len(r.Children) > 0 {
		state.Barren = 0
	} else if r.Expand {
		state.Barren++
	}
	if rc.Winner > 0 {
		rc.Line.last().Node = len(s.Tree) - len(r.Children) + rc.Winner - 1
	}
	switch {
	case rc.Retreats < state.Retreats:
		// The round began on a line that has since been given up.
	case rc.Retreated:
		state.Retreats++
		state.Incumbent = rc.Line
	case r.Number == 0 || state.Incumbent.last().Node == r.Node || rc.Line.worth(state.Yardstick) > state.Incumbent.worth(state.Yardstick):
		state.Incumbent = rc.Line
	}
	return ""
}

func (adaptive) estimate(s *State) Estimate {
	full, rounds := len(s.positions(onFull)), max(0, s.Settings.MaxRounds)
	if s.Settings.MaxFullEvals <= 1 {
		rounds = 0
	}
	perChild := min(full, openingAttacks-heatAttacks+maxHeats*(heatAttacks+heatBenign))
	fullEvals := max(0, min(rounds, s.Settings.MaxFullEvals-1))
	return Estimate{Trials: len(s.Members) + fullEvals*full + rounds*s.Settings.K*perChild, Refinements: rounds}
}
