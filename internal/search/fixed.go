package search

import (
	"math"
	"slices"
)

// fixed is the paper's schedule: every child runs the cheap list, and every round
// gives the candidate with the highest UCT a full evaluation.
type fixed struct{}

// confirmReplicate is the one after the replicate that roll-outs share with full
// evaluations.
const confirmReplicate = 1

// finalRound is the last round that the budgets allow. Each takes a full evaluation.
func (fixed) finalRound(s *State) int {
	return max(0, min(s.Settings.MaxRounds, s.Settings.MaxFullEvals-1))
}

func (f fixed) first(s *State) *round {
	s.FullEvals++
	return &round{K: s.Settings.K, Expand: f.finalRound(s) > 0}
}

func (f fixed) next(s *State) (*round, string) {
	if reason := s.spent(); reason != "" {
		return nil, reason
	}
	best, candidates := noParent, 0
	for place := range s.Tree {
		if s.Tree[place].Full != nil || s.busy(place) {
			continue
		}
		candidates++
		if best == noParent || f.outranks(s, &s.Tree[place], &s.Tree[best]) {
			best = place
		}
	}
	if best == noParent {
		return nil, StopNoCandidates
	}
	s.FullEvals++
	number := s.LastRound + 1
	// If every later round will have begun before this one ends, its children
	// could never be selected.
	later := f.finalRound(s) - number
	expand := later >= s.Settings.Parallel || later > candidates-1
	return &round{Number: number, Node: best, K: s.Settings.K, Expand: expand}, ""
}

func (fixed) outranks(s *State, a, b *node) bool {
	if a.Crippled != b.Crippled {
		return b.Crippled
	}
	c := s.Settings.CUCT
	return uct(a.Score, c, s.Tree[a.Parent].Visits, a.Visits) > uct(b.Score, c, s.Tree[b.Parent].Visits, b.Visits)
}

func uct(mean, c float64, parentVisits, visits int) float64 {
	return rounded(mean + c*math.Sqrt(math.Log(float64(max(2, parentVisits)))/float64(max(1, visits))))
}

func (fixed) measure(s *State, r *round) {
	if r.Full == nil {
		if rest := s.positions(onFullAlone); len(rest) > 0 {
			s.queueEvaluation(r, selected, PurposeFull, "", everyone(0, rest))
			return
		}
		r.Fresh, r.Full = &evaluation{}, s.Tree[r.Node].reusable()
	}
	r.Evidence = r.Full.Jobs
	met := s.meetsTarget(r, r.Full)
	if met && r.Fresh.Tally.Trials() < r.Full.Tally.Trials() {
		// The reused trials helped to select the node, and so flatter it.
		s.queueEvaluation(r, selected, PurposeConfirm, "", everyone(confirmReplicate, s.positions(onBoth)))
		return
	}
	r.Reached = met
}

// reusable is the part of a roll-out that a full evaluation need not run again.
func (n *node) reusable() *evaluation {
	if n.Shared != nil {
		return n.Shared
	}
	return n.Cheap
}

func (fixed) rollOut(s *State, r *round) {
	for i, child := range r.Children {
		if child.Cheap == nil {
			s.queueEvaluation(r, i, PurposeCheap, "", everyone(0, s.positions(onCheap)))
		}
	}
}

func (fixed) record(s *State, r *round, res result) {
	n, listed := s.target(r, res.Target), s.evaluationOf(res, onFull)
	switch {
	case res.Purpose == PurposeCheap:
		n.Cheap = s.evaluationOf(res, onCheap)
		if slices.ContainsFunc(s.Members, func(m member) bool { return !m.OnFull }) {
			n.Shared = listed
		}
		m, cheap := n.Cheap.metrics(), s.objective(&s.Baseline.Cheap)
		n.Score, n.Crippled = cheap.score(m), !cheap.keeps(m, cheapFloor)
	case s.isFirst(r) || res.imported():
		r.Fresh, r.Full = listed, listed
	case res.Purpose == PurposeFull:
		r.Fresh, r.Full = listed, n.reusable().with(listed)
	default:
		r.Fresh = r.Fresh.with(listed)
		r.Full = r.Fresh
	}
}

func (fixed) commit(*State, *round) string { return "" }

// estimate allows for a confirmation in every round.
func (f fixed) estimate(s *State) Estimate {
	rounds := f.finalRound(s)
	perRound := s.Settings.K*len(s.positions(onCheap)) + len(s.positions(onFull))
	return Estimate{Trials: len(s.Members) + rounds*perRound, Refinements: rounds}
}
