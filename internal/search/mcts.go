package search

import (
	"math"
	"slices"
)

// mcts is the paper's Monte Carlo tree search, which the config calls the fixed
// schedule. A round takes the five steps below, in order: selectNode, evaluate,
// expand, rollOut and backUp. round.go calls them as the results come in.
type mcts struct{}

// start makes round 0, which evaluates and expands the seed.
func (mcts) start(s *State) *round {
	s.FullEvals++
	return &round{K: s.Settings.K, Expand: s.finalRound() > 0}
}

// selectNode begins a round on the node with the highest UCT among those that have no
// full evaluation yet. The oldest wins a tie.
func (mcts) selectNode(s *State) (*round, string) {
	reason := s.limitReached()
	if reason != "" {
		return nil, reason
	}
	best, candidates := noNode, 0
	for index := range s.Tree {
		if s.Tree[index].Full != nil || s.inOpenRound(index) {
			continue
		}
		candidates++
		if best == noNode || s.outranks(&s.Tree[index], &s.Tree[best]) {
			best = index
		}
	}
	if best == noNode {
		return nil, StopNoCandidates
	}
	s.FullEvals++
	number := s.LastRound + 1
	// If every later round will have begun before this one ends, its children
	// could never be selected, and so are not made.
	later := s.finalRound() - number
	expand := later >= s.Settings.Parallel || later > candidates-1
	return &round{Number: number, Node: best, K: s.Settings.K, Expand: expand}, ""
}

// evaluate measures the selected node on the full list, reusing the trials of its
// roll-out. Those trials helped to select the node and so flatter it. They are run
// again before the node may end the search by meeting the target.
func (mcts) evaluate(s *State, r *round) {
	if r.Full == nil {
		rest := s.positions(onFullAlone)
		if len(rest) > 0 {
			s.queueEvaluation(r, selected, PurposeFull, "", 0, rest)
			return
		}
		r.Fresh = &evaluation{}
		r.Full = s.Tree[r.Node].reusable()
	}
	r.Evidence = r.Full.Jobs
	met := s.meetsTarget(r, r.Full)
	if met && r.Fresh.Tally.Trials() < r.Full.Tally.Trials() {
		s.queueEvaluation(r, selected, PurposeConfirm, "", confirmReplicate, s.positions(onBoth))
		return
	}
	r.Reached = met
}

// expand asks the refiner for the selected node's children, which TellRefinement then
// adds to the round. Every strategy expands in this way.
func expand(s *State, r *round) {
	id := s.Tree[r.Node].ID + "-" + PurposeRefine + ordinal(r.Attempt)
	r.Jobs = append(r.Jobs, openJob{ID: id, Purpose: PurposeRefine, Target: selected})
}

// rollOut measures each child on the cheap list.
func (mcts) rollOut(s *State, r *round) {
	for i, child := range r.Children {
		if child.Cheap == nil {
			s.queueEvaluation(r, i, PurposeCheap, "", 0, s.positions(onCheap))
		}
	}
}

// backUp adds a child's roll-out to the visits of the child and of all its ancestors.
// Their values are summed only for reports, by subtreeValues, since selection compares
// nodes that have no children yet.
func backUp(tree []node, child int) {
	for at := child; at != noNode; at = tree[at].Parent {
		tree[at].Visits++
	}
}

// record files the result of a job that evaluate or rollOut asked for.
func (mcts) record(s *State, r *round, res result) {
	n := s.target(r, res.Target)
	onFullList := s.evaluationOf(res, onFull)
	switch {
	case res.Purpose == PurposeCheap:
		n.Cheap = s.evaluationOf(res, onCheap)
		if slices.ContainsFunc(s.Members, func(m member) bool { return !m.OnFull }) {
			n.Shared = onFullList
		}
		m := n.Cheap.metrics()
		cheap := s.objective(&s.Baseline.Cheap)
		n.Score = cheap.score(m)
		n.BelowUtilityFloor = !cheap.keeps(m, cheapFloor)
	case s.isFirst(r) || res.imported():
		r.Fresh, r.Full = onFullList, onFullList
	case res.Purpose == PurposeFull:
		r.Fresh = onFullList
		r.Full = n.reusable().with(onFullList)
	default:
		r.Fresh = r.Fresh.with(onFullList)
		r.Full = r.Fresh
	}
}

func (mcts) endRound(*State, *round) string { return "" }

// estimate allows for a confirmation in every round.
func (mcts) estimate(s *State) Estimate {
	rounds := s.finalRound()
	perRound := s.Settings.K*len(s.positions(onCheap)) + len(s.positions(onFull))
	return Estimate{Trials: len(s.Members) + rounds*perRound, Refinements: rounds}
}

// confirmReplicate differs from replicate 0, which roll-outs and full evaluations share.
const confirmReplicate = 1

// finalRound is the last round that the limits allow. Each takes a full evaluation.
func (s *State) finalRound() int {
	return max(0, min(s.Settings.MaxRounds, s.Settings.MaxFullEvals-1))
}

// outranks compares by UCT, except that a node that has lost much utility comes last.
func (s *State) outranks(a, b *node) bool {
	if a.BelowUtilityFloor != b.BelowUtilityFloor {
		return b.BelowUtilityFloor
	}
	c := s.Settings.CUCT
	return uct(a.Score, c, s.Tree[a.Parent].Visits, a.Visits) > uct(b.Score, c, s.Tree[b.Parent].Visits, b.Visits)
}

// uct is the upper confidence bound for trees.
func uct(mean, c float64, parentVisits, visits int) float64 {
	return rounded(mean + c*math.Sqrt(math.Log(float64(max(2, parentVisits)))/float64(max(1, visits))))
}

// reusable is the part of a roll-out that a full evaluation need not run again.
func (n *node) reusable() *evaluation {
	if n.Shared != nil {
		return n.Shared
	}
	return n.Cheap
}
