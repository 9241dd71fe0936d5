package search

import (
	"slices"
	"strconv"

	"guardsmith/internal/metrics"
)

// node is a Node as the State keeps it.
type node struct {
	ID string `json:"id"`
	// Parent is a place in the tree, or noParent.
	Parent int    `json:"parent"`
	Guard  string `json:"guard"`
	Round  int    `json:"round"`
	// Refinement is the job that made the node, and Refinements counts its own.
	Refinement  string `json:"refinement,omitempty"`
	Refinements int    `json:"refinements,omitempty"`
	Visits      int    `json:"visits,omitempty"`

	Cheap *evaluation `json:"cheap,omitempty"`
	// Shared is the part of Cheap that is on the full list, unless all of it is.
	Shared *evaluation `json:"shared,omitempty"`
	Full   *evaluation `json:"full,omitempty"`
	// Score and Crippled are what selection needs to know of Cheap.
	Score    float64 `json:"score,omitempty"`
	Crippled bool    `json:"crippled,omitempty"`
	Evicted  bool    `json:"evicted,omitempty"`
}

const noParent = -1

func nodeID(number int) string { return "n" + strconv.Itoa(number) }

func hasGuard(nodes []node, guard string) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return n.Guard == guard })
}

// current returns the tree with all that the open rounds have been told.
func (s *State) current() []node {
	tree := slices.Clone(s.Tree)
	for _, r := range s.Open {
		tree = r.join(tree)
	}
	return tree
}

// Nodes returns every node, oldest first, with all results told so far. Rounds
// that were begun after the one that ends a search leave no nodes behind.
func (s *State) Nodes() []Node {
	tree := s.current()
	cheap, full := s.objective(&s.Baseline.Cheap), s.objective(&s.Baseline.Full)
	nodes := make([]Node, len(tree))
	for place, value := range subtreeValues(tree) {
		nodes[place] = describe(tree, place, cheap, full)
		nodes[place].Value = value
	}
	return nodes
}

// Best returns the eligible, fully evaluated node with the highest score, and the
// oldest of equals. It returns false until the seed has been evaluated.
func (s *State) Best() (Node, bool) {
	tree := s.current()
	full := s.objective(&s.Baseline.Full)
	best, bestScore := noParent, 0.0
	for place, n := range tree {
		if n.Full == nil {
			continue
		}
		m := n.Full.metrics()
		if score := full.score(m); (place == 0 || full.eligible(m)) && (best == noParent || score > bestScore) {
			best, bestScore = place, score
		}
	}
	if best == noParent {
		return Node{}, false
	}
	described := describe(tree, best, s.objective(&s.Baseline.Cheap), full)
	described.Value = subtreeValues(tree)[best]
	return described, true
}

// subtreeValues sums the roll-out scores under each node. Children follow their
// parents, so one pass backwards does it.
func subtreeValues(tree []node) []float64 {
	values := make([]float64, len(tree))
	for place := len(tree) - 1; place > 0; place-- {
		values[place] += tree[place].Score
		values[tree[place].Parent] += values[place]
	}
	return values
}

func describe(tree []node, place int, cheap, full objective) Node {
	n := tree[place]
	described := Node{ID: n.ID, Guard: n.Guard, Round: n.Round, Refinement: n.Refinement, Visits: n.Visits, Evicted: n.Evicted}
	if n.Parent != noParent {
		described.Parent = tree[n.Parent].ID
	}
	if n.Cheap != nil {
		described.Cheap, described.CheapJobs = scored(n.Cheap, cheap), slices.Clone(n.Cheap.Jobs)
	}
	if n.Full != nil {
		described.Full, described.FullJobs = scored(n.Full, full), slices.Clone(n.Full.Jobs)
		described.Full.Eligible = new(place == 0 || full.eligible(*described.Full))
	}
	return described
}

func scored(e *evaluation, o objective) *metrics.Metrics {
	m := e.metrics()
	if m.ASR != nil {
		m.Score = new(o.score(m))
	}
	return &m
}
