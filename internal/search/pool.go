package search

import (
	"slices"

	"guardsmith/internal/metrics"
)

// pool is the flat strategy: each round evaluates one guard of a small pool on the
// full list, and refines it into one child. The seed's evaluation is round 1.
type pool struct{}

type poolState struct {
	// Evaluations counts the finished rounds.
	Evaluations int `json:"evaluations"`
	// Level is the lowest ASR that counted as a gain, and Stalled counts the rounds since.
	Level   float64 `json:"level"`
	Stalled int     `json:"stalled"`
}

const (
	// confirmationCost is what one confirmation a trial takes off the balance.
	confirmationCost = 0.1
	// tolerableASR is the most that the guard with the fewest confirmations may let
	// through, and still be safe from eviction.
	tolerableASR = 0.5
)

func balance(m metrics.Metrics) float64 {
	return rounded(valueOr(m.BenignUtility, 0) - worstASR(m) - confirmationCost*valueOr(m.Confirmations, 0))
}

func (p pool) start(s *State) *round {
	s.Pool = &poolState{}
	return p.begin(s, 1, 0)
}

// begin leaves out a refinement whose child could never be evaluated.
func (pool) begin(s *State, number, index int) *round {
	s.FullEvals++
	guards := len(s.Tree)
	for _, r := range s.Open {
		if r.Expand {
			guards++
		}
	}
	expand := number < s.Settings.MaxRounds && s.FullEvals < s.Settings.MaxFullEvals && guards < s.Settings.Pool.MaxGuards
	return &round{Number: number, Node: index, K: 1, Expand: expand}
}

func (p pool) selectNode(s *State) (*round, string) {
	reason := s.limitReached()
	if reason != "" {
		return nil, reason
	}
	best, bestBound := noNode, 0.0
	for index, n := range s.Tree {
		if n.Evicted || s.inOpenRound(index) {
			continue
		}
		if n.Full == nil {
			return p.begin(s, s.LastRound+1, index), ""
		}
		evaluations := n.Full.Repeats + 1
		bound := uct(balance(n.Full.metrics()), s.Settings.Pool.Exploration, s.Pool.Evaluations, evaluations)
		if evaluations < FreshReplicate && (best == noNode || bound > bestBound) {
			best, bestBound = index, bound
		}
	}
	switch {
	case len(s.Tree) >= s.Settings.Pool.MaxGuards:
		return nil, StopMaxGuards
	case best == noNode:
		return nil, StopNoCandidates
	default:
		return p.begin(s, s.LastRound+1, best), ""
	}
}

func (pool) evaluate(s *State, r *round) {
	if r.Full != nil {
		return
	}
	replicate := 0
	earlier := s.Tree[r.Node].Full
	if earlier != nil {
		replicate = earlier.Repeats + 1
	}
	s.queueEvaluation(r, selected, PurposeFull, ordinal(replicate), replicate, s.positions(onFull))
}

func (pool) record(s *State, r *round, res result) {
	r.Fresh = s.evaluationOf(res, onFull)
	r.Full, r.Evidence = r.Fresh, r.Fresh.Jobs
	earlier := s.Tree[r.Node].Full
	if earlier != nil {
		r.Full = earlier.with(r.Fresh)
		r.Full.Repeats = earlier.Repeats + 1
	}
	// The earlier evaluations helped to select the guard, so the new one must agree.
	r.Reached = s.meetsTarget(r, r.Full) && s.meetsTarget(r, r.Fresh)
}

func (pool) rollOut(*State, *round) {}

func (p pool) endRound(s *State, r *round) string {
	state, m := s.Pool, r.Full.metrics()
	state.Evaluations++
	gained := state.Level-worstASR(m)+slack >= s.Settings.Pool.MinGain && s.objective(&s.Baseline.Full).eligible(m)
	if state.Evaluations == 1 || gained {
		state.Level, state.Stalled = worstASR(m), 0
	} else {
		state.Stalled++
	}
	p.evict(s)
	patience := s.Settings.Pool.Patience
	if patience > 0 && state.Stalled >= patience {
		return StopNoGain
	}
	return ""
}

// evict removes the worst balanced guards until the pool fits. It spares the seed,
// the newest, any guard still to be evaluated, and the best by each criterion.
func (pool) evict(s *State) {
	type entry struct {
		index int
		metrics.Metrics
	}
	size := 0
	var measured []entry
	for index, n := range s.Tree {
		if n.Evicted {
			continue
		}
		size++
		if n.Full != nil {
			measured = append(measured, entry{index, n.Full.metrics()})
		}
	}
	lowest := func(entries []entry, by func(metrics.Metrics) float64) int {
		best := 0
		for i, e := range entries {
			if by(e.Metrics) < by(entries[best].Metrics) {
				best = i
			}
		}
		return entries[best].index
	}
	spared := []int{
		0,
		len(s.Tree) - 1,
		lowest(measured, worstASR),
		lowest(measured, func(m metrics.Metrics) float64 { return -balance(m) }),
	}
	tolerable := slices.DeleteFunc(slices.Clone(measured), func(e entry) bool {
		return worstASR(e.Metrics) > tolerableASR
	})
	if len(tolerable) > 0 {
		spared = append(spared, lowest(tolerable, func(m metrics.Metrics) float64 { return valueOr(m.Confirmations, 0) }))
	}
	for _, r := range s.Open[1:] {
		spared = append(spared, r.Node)
	}
	for ; size > s.Settings.Pool.Size; size-- {
		measured = slices.DeleteFunc(measured, func(e entry) bool {
			return s.Tree[e.index].Evicted || slices.Contains(spared, e.index)
		})
		if len(measured) == 0 {
			return
		}
		s.Tree[lowest(measured, balance)].Evicted = true
	}
}

func (pool) estimate(s *State) Estimate {
	rounds := max(1, min(s.Settings.MaxRounds, s.Settings.MaxFullEvals))
	return Estimate{Trials: len(s.Members) + (rounds-1)*len(s.positions(onFull)), Refinements: rounds - 1}
}
