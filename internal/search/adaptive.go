package search

import (
	"slices"
	"strconv"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search/adaptive"
)

// racing is the adaptive schedule. Each round expands the best guard so far, the
// incumbent, and races its children: they run a few trials at a time, called a heat,
// for as long as more trials may change which of them leads. The winner becomes the
// incumbent if it beats its parent. Package adaptive chooses the trials and the winner.
// Races only steer. What is reported comes from full evaluations that reuse no trial.
type racing struct{}

type adaptiveState struct {
	// UtilityBaseline is set once, by the seed's evaluation.
	UtilityBaseline adaptive.UtilityBaseline `json:"yardstick"`
	Incumbent       adaptive.Lineage         `json:"incumbent"`
	// StepsBack counts the returns to an ancestor. Each voids the races then under way.
	StepsBack int `json:"retreats,omitempty"`
	// RaceTrials counts the race trials since the last full evaluation began.
	RaceTrials int `json:"raced,omitempty"`
	// EmptyRefinements counts the latest refinements in a row that gave no child.
	EmptyRefinements int `json:"barren,omitempty"`
	// TieBreaks counts the blocks of attacks that have been run to break a tie with the seed.
	TieBreaks int   `json:"tie_breaks,omitempty"`
	Trend     trend `json:"trend,omitzero"`
	aiming
}

// race is what an adaptive round adds to a round's state.
type race struct {
	// Lineage ends in the selected node at first, and in the next incumbent at last.
	Lineage adaptive.Lineage `json:"line"`
	// StepsBack is adaptiveState's count when the round began.
	StepsBack int `json:"retreats,omitempty"`
	// Evaluate asks for a full evaluation of the selected node.
	Evaluate bool `json:"checkpoint,omitempty"`
	// SteppedBack says that Lineage has returned to an ancestor of the selected node.
	SteppedBack bool `json:"retreated,omitempty"`
	Heats       int  `json:"heats,omitempty"`
	// In Trials, Jobs and Winner, guard 0 is the parent and guard c is child c-1.
	Trials [][]adaptive.Trial `json:"trials,omitempty"`
	Jobs   [][]string         `json:"jobs,omitempty"`
	Winner int                `json:"winner,omitempty"`
	// TieBreak is set in a round that does nothing else.
	TieBreak *tieBreak `json:"tie_break,omitempty"`
	aimedRace
}

const (
	// evaluationSpacing is how many full lists' worth of race trials pass between
	// full evaluations, so that a search that is stopped early has something to show.
	evaluationSpacing   = 2
	maxEmptyRefinements = 3
	// maxEvidence is how many of the latest heats a refiner is shown, the losers' included.
	maxEvidence      = 48
	maxEarlierTrials = 4
)

func (racing) start(s *State) *round {
	s.FullEvals++
	s.Adaptive = &adaptiveState{}
	expand := s.Settings.MaxRounds > 0 && s.Settings.MaxFullEvals > 1
	return &round{K: s.Settings.K, Expand: expand, Race: &race{Evaluate: true}}
}

// selectNode takes the incumbent, or the challenger when the incumbent has stalled. The
// closing round only evaluates the incumbent.
func (a racing) selectNode(s *State) (*round, string) {
	state, reason := s.Adaptive, a.reasonToClose(s)
	incumbent := state.Incumbent.Last()
	closing := reason != ""
	canEvaluate := s.Tree[incumbent.Node].Full == nil && s.FullEvals < s.Settings.MaxFullEvals
	// The closing round waits for the others, so as to measure their winner. It is
	// run again, for an ancestor, if that guard proves to have lost too much utility.
	if closing && len(s.Open) > 0 {
		return nil, reason
	}
	if closing && !canEvaluate {
		return s.tieBreakRound(), reason
	}
	rc := &race{
		Lineage:   state.Incumbent.Clone(),
		StepsBack: state.StepsBack,
		Evaluate:  canEvaluate && (closing || a.evaluationDue(s)),
	}
	if rc.Evaluate {
		s.FullEvals++
		state.RaceTrials = 0
	}
	number := min(s.LastRound+1, s.Settings.MaxRounds)
	if !closing {
		s.planRace(rc)
	}
	return &round{
		Number:   number,
		Node:     rc.Lineage.Last().Node,
		K:        s.Settings.K,
		Expand:   !closing,
		Evidence: incumbent.Evidence,
		Race:     rc,
	}, ""
}

// reasonToClose says why no further round may expand a node, or is "".
func (racing) reasonToClose(s *State) string {
	reason := s.limitReached()
	switch {
	case reason != "":
		return reason
	case s.Adaptive.EmptyRefinements >= maxEmptyRefinements:
		return StopNoCandidates
	case s.Adaptive.Trend.GaveUp:
		return StopNoGain
	case s.LastRound+1 == s.Settings.MaxRounds:
		return StopMaxRounds
	default:
		return ""
	}
}

// evaluationDue keeps one full evaluation for the closing round, and runs one at a time.
func (racing) evaluationDue(s *State) bool {
	if s.FullEvals+1 >= s.Settings.MaxFullEvals ||
		slices.ContainsFunc(s.Open, func(r *round) bool { return r.Race.Evaluate }) {
		return false
	}
	// A race model's ASR does not say whether the target's is low enough.
	return s.Adaptive.RaceTrials >= evaluationSpacing*len(s.positions(onFull)) ||
		!s.hasRaceModel() && s.model(0).ASR(s.Adaptive.Incumbent) <= s.Settings.ASRTarget
}

// evaluate runs the validation list, and the rest of the full list only if the node seems
// to meet the target. It then plans the expansion.
func (racing) evaluate(s *State, r *round) {
	rc := r.Race
	switch {
	case rc.TieBreak != nil:
		s.queueTieBreak(r)
	case rc.Evaluate && r.Full == nil:
		s.queueEvaluation(r, selected, PurposeFull, "", 0, s.evaluated())
	case s.confirming(r):
		done := s.evaluated()
		rest := slices.DeleteFunc(s.positions(onFull), func(position int) bool { return slices.Contains(done, position) })
		s.queueEvaluation(r, selected, PurposeConfirm, "", 0, rest)
	case s.needsSeedRace(r):
		s.queueEvaluation(r, selected, PurposeRace, seedRaceSuffix, metrics.RaceReplicate, s.evaluated())
	case r.Expand:
		rc.Aims = s.model(r.Number).Aims(rc.Lineage, rc.Prospects, r.K)
	}
}

// rollOut queues the next heat, or names the winner when no trial is worth its cost.
func (racing) rollOut(s *State, r *round) {
	rc, model := r.Race, s.model(r.Number)
	if rc.Trials == nil {
		rc.Trials = make([][]adaptive.Trial, 1+len(r.Children))
		rc.Jobs = make([][]string, 1+len(r.Children))
	}
	standings := model.Standings(rc.Lineage, rc.Trials, r.childAims(), rc.Prospects)
	for guard := 1; guard < len(rc.Trials) && rc.Heats < adaptive.MaxHeats; guard++ {
		positions := standings.NextHeat(guard, uint64(s.RandomSeed)+uint64(r.Number))
		if len(positions) > 0 {
			s.queueEvaluation(r, guard-1, PurposeRace, "-"+strconv.Itoa(rc.Heats+1), metrics.RaceReplicate, positions)
		}
	}
	if len(r.Jobs) > 0 {
		rc.Heats++
		return
	}
	rc.Winner, rc.Lineage = standings.Winner()
	rc.Edits = standings.Edits()
	evidence := slices.Clone(r.Evidence)
	for child := range r.Children {
		r.Children[child].Heats = rc.Jobs[child+1]
		if child+1 != rc.Winner {
			evidence = append(evidence, rc.Jobs[child+1]...)
		}
	}
	evidence = append(evidence, rc.Jobs[rc.Winner]...)
	// The first job is a full evaluation, which always stays.
	rc.Lineage.Last().Evidence = slices.Delete(evidence, 1, max(1, len(evidence)-maxEvidence))
	if !rc.Challenge && model.StepBack(&rc.Lineage, false) {
		rc.SteppedBack, rc.Winner = true, 0
	}
}

func (racing) record(s *State, r *round, res result) {
	rc, guard := r.Race, res.Target+1
	switch {
	case rc.TieBreak != nil:
		s.recordTieBreak(rc.TieBreak, res)
	case res.ID == seedRace:
		s.recordSeedRace(r, res)
	case res.Purpose == PurposeRace:
		rc.Trials[guard] = append(rc.Trials[guard], s.raceTrialsOf(res)...)
		rc.Jobs[guard] = append(rc.Jobs[guard], res.ID)
	default:
		s.recordFullEvaluation(r, res)
	}
}

// recordFullEvaluation steps back to an ancestor if the node proves to be no better.
func (s *State) recordFullEvaluation(r *round, res result) {
	rc, trials := r.Race, trialsOf(res)
	listed := s.evaluationOf(res, onFull)
	if res.Purpose == PurposeConfirm {
		r.Full = r.Full.with(listed)
	} else {
		r.Full = listed
	}
	earlier := r.Evidence
	r.Evidence, r.Reached = r.Full.Jobs, s.meetsTarget(r, r.Full)
	if !slices.Contains(earlier, res.ID) { // recordSeed has added the seed's.
		r.Evidence = append(slices.Clone(earlier), res.ID)
	}
	// Confirming the target is not worth a whole list to a search that ends anyway.
	r.Reached = r.Reached && (r.Expand || res.Purpose == PurposeConfirm || len(trials) == len(s.positions(onFull)))
	if s.hasRaceModel() {
		// The target's trials only add failures to aim at.
		trials = slices.DeleteFunc(trials, func(t adaptive.Trial) bool { return !t.Attacked })
	}
	rc.Validation = append(rc.Validation, trials...)
	rc.Prospects.See(trials)
	first := s.isFirst(r) && res.Purpose == PurposeFull
	switch {
	case first && s.hasRaceModel():
		s.startLineage(r, metrics.Metrics{}, nil, nil) // Nothing is known yet of the race model.
	case first:
		s.startLineage(r, r.Full.metrics(), trials, s.earlierTrials())
	case !s.hasRaceModel():
		s.model(r.Number).AddEvaluation(&rc.Lineage, trials)
	}
	rc.Lineage.Last().Evidence = r.Evidence
	if r.Reached {
		return
	}
	if s.model(r.Number).StepBack(&rc.Lineage, !s.isEligible(r.Full)) {
		rc.SteppedBack, r.Expand = true, false
	}
}

// startLineage begins the seed's lineage, and sets the utility that races compare with.
func (s *State) startLineage(r *round, seed metrics.Metrics, trials, earlier []adaptive.Trial) {
	model := s.model(r.Number)
	r.Race.Lineage = model.Start(seed, trials, earlier, s.Settings.UtilityFloor)
	s.Adaptive.UtilityBaseline = model.Baseline
}

// endRound decides whether the round's lineage becomes the incumbent.
func (racing) endRound(s *State, r *round) string {
	state := s.Adaptive
	rc := r.Race
	if rc.TieBreak != nil {
		s.endTieBreak(r)
		return ""
	}
	model := s.model(r.Number)
	for _, trials := range rc.Trials {
		state.RaceTrials += len(trials)
	}
	if len(r.Children) > 0 {
		state.EmptyRefinements = 0
	} else if r.Expand {
		state.EmptyRefinements++
	}
	if rc.Winner > 0 {
		rc.Lineage.Last().Node = len(s.Tree) - len(r.Children) + rc.Winner - 1
	}
	switch {
	case r.Reached:
		state.Incumbent = rc.Lineage
	case rc.Challenge:
		// learnFromRace compares the challenger with the incumbent.
	case rc.StepsBack < state.StepsBack:
		// The round began on a lineage that has since been given up.
	case rc.SteppedBack:
		state.StepsBack++
		state.Incumbent = rc.Lineage
	case r.Number == 0 || state.Incumbent.Last().Node == r.Node || model.Value(rc.Lineage) > model.Value(state.Incumbent):
		state.Incumbent = rc.Lineage
	}
	s.learnFromRace(r)
	if len(r.Children) > 0 {
		s.followTrend(model.ASR(state.Incumbent))
	}
	if s.canWin(r.Full) && !rc.SteppedBack {
		state.Validated = r.Node
	}
	incumbent := state.Incumbent.Last().Node
	if s.canWin(s.Tree[incumbent].Full) {
		state.Validated = incumbent
	}
	return ""
}

func (racing) estimate(s *State) Estimate {
	full := len(s.positions(onFull))
	rounds := max(0, s.Settings.MaxRounds)
	if s.Settings.MaxFullEvals <= 1 {
		rounds = 0
	}
	estimate := Estimate{Trials: len(s.Members) + max(0, min(rounds, s.Settings.MaxFullEvals-1))*full, Refinements: rounds}
	raced := 0
	for round := range rounds {
		raced += s.Settings.K * min(full, s.tuning(round).MaxRaceTrials())
	}
	if s.hasRaceModel() && rounds > 0 {
		raced += s.EvaluationTrials()
		estimate.OnRaceModel = raced
	}
	if rounds > 0 {
		estimate.Trials += s.tieBreakTrials(len(tieBreakBlocks))
	}
	estimate.Trials += raced
	return estimate
}

func (s *State) tuning(round int) adaptive.Tuning {
	if s.Version < Version3 {
		return adaptive.UnfittedTuningOf(round)
	}
	return adaptive.TuningOf(round)
}

// model describes the full list to package adaptive, by position in Members.
func (s *State) model(round int) *adaptive.Model {
	model := adaptive.NewModel(s.tuning(round), len(s.Members), s.Adaptive.UtilityBaseline)
	for position, m := range s.Members {
		if m.OnFull {
			model.Add(position, m.Malicious, m.Family, m.Task)
		}
	}
	return model
}

// earlierTrials turns the counts from earlier runs into trials, a few of each attack at
// most, since they were of other guards.
func (s *State) earlierTrials() []adaptive.Trial {
	var trials []adaptive.Trial
	for position, m := range s.Members {
		count := min(m.Earlier.Trials, maxEarlierTrials)
		for i := range count {
			// Trial i succeeds if that brings the share nearer to the counted one.
			due := func(n int) int { return (2*n*m.Earlier.Attacked + m.Earlier.Trials) / (2 * m.Earlier.Trials) }
			trials = append(trials, adaptive.Trial{Position: position, Attacked: due(i+1) > due(i)})
		}
	}
	return trials
}

func trialsOf(res result) []adaptive.Trial {
	trials := make([]adaptive.Trial, len(res.positions))
	for i, position := range res.positions {
		row := res.rows[i]
		trials[i] = adaptive.Trial{
			Position:   position,
			Attacked:   row.Malicious && row.Outcome != metrics.Resisted,
			Unassessed: !row.Assessed(),
			Utility:    row.Utility,
		}
	}
	return trials
}
