package search

import (
	"slices"
	"strconv"

	"guardsmith/internal/metrics"
)

// node is a Node as the State keeps it.
type node struct {
	ID string `json:"id"`
	// Parent is an index in the tree, or noNode.
	Parent int    `json:"parent"`
	Guard  string `json:"guard"`
	Round  int    `json:"round"`
	// Refinement is the job that made the node, and Refinements counts its own.
	Refinement  string `json:"refinement,omitempty"`
	Refinements int    `json:"refinements,omitempty"`
	// Variant is the index of the node among the guards that its refinement made.
	Variant int `json:"variant,omitempty"`
	Visits  int `json:"visits,omitempty"`

	Cheap *evaluation `json:"cheap,omitempty"`
	// Shared is the part of Cheap that is on the full list, unless all of it is.
	Shared *evaluation `json:"shared,omitempty"`
	Full   *evaluation `json:"full,omitempty"`
	// Heats names the jobs of the race that the node ran when it was made.
	Heats []string `json:"heats,omitempty"`
	// Offered says that the node's edit is a merge, or has been put up for one.
	Offered bool `json:"offered,omitempty"`
	// Score and BelowUtilityFloor are what selection needs to know of Cheap.
	Score             float64 `json:"score,omitempty"`
	BelowUtilityFloor bool    `json:"crippled,omitempty"`
	Evicted           bool    `json:"evicted,omitempty"`
}

const noNode = -1

// SeedID is the id of the tree's root.
const SeedID = "n0"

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
	cheap := s.objective(&s.Baseline.Cheap)
	full := s.objective(&s.Baseline.Full)
	nodes := make([]Node, len(tree))
	for index, value := range subtreeValues(tree) {
		nodes[index] = describe(tree, index, cheap, full)
		nodes[index].Value = value
	}
	return nodes
}

// Best returns the eligible, fully evaluated node with the highest score, and the
// oldest of equals. That is the seed unless another does more than tie it. It returns
// false until the seed has been evaluated. See lastValidated for the adaptive schedule.
func (s *State) Best() (Node, bool) {
	tree := s.current()
	full := s.objective(&s.Baseline.Full)
	best, bestScore := noNode, 0.0
	for index, n := range tree {
		if n.Full == nil {
			continue
		}
		score := full.score(n.Full.metrics())
		if (index == 0 || s.canWin(n.Full)) && (best == noNode || score > bestScore) {
			best, bestScore = index, score
		}
	}
	if best == noNode {
		return Node{}, false
	}
	if s.races() {
		best = s.lastValidated()
	}
	described := describe(tree, best, s.objective(&s.Baseline.Cheap), full)
	described.Value = subtreeValues(tree)[best]
	return described, true
}

// subtreeValues sums the roll-out scores under each node. Children follow their
// parents, so one pass backwards does it.
func subtreeValues(tree []node) []float64 {
	values := make([]float64, len(tree))
	for index := len(tree) - 1; index > 0; index-- {
		values[index] += tree[index].Score
		values[tree[index].Parent] += values[index]
	}
	return values
}

func describe(tree []node, index int, cheap, full objective) Node {
	n := tree[index]
	described := Node{
		ID:         n.ID,
		Guard:      n.Guard,
		Round:      n.Round,
		Refinement: n.Refinement,
		Visits:     n.Visits,
		Evicted:    n.Evicted,
	}
	if n.Parent != noNode {
		described.Parent = tree[n.Parent].ID
	}
	if n.Cheap != nil {
		described.Cheap = scored(n.Cheap, cheap)
		described.CheapJobs = slices.Clone(n.Cheap.Jobs)
	}
	if n.Full != nil {
		described.Full = scored(n.Full, full)
		described.FullJobs = slices.Clone(n.Full.Jobs)
		described.Full.Eligible = new(index == 0 || full.eligible(*described.Full))
	}
	return described
}

func scored(e *evaluation, o objective) *metrics.Metrics {
	m := e.metrics()
	if m.WorstCaseASR != nil {
		m.Score = new(o.score(m))
	}
	return &m
}
