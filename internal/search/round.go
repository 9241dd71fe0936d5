package search

import (
	"slices"
	"strconv"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// strategy makes a search's decisions, and keeps what it needs in the State. Several
// rounds can be open at once. So evaluate, rollOut and record may write only to their
// own round, and may read nothing that another round changes when it joins the tree.
type strategy interface {
	// start returns the round that evaluates the seed.
	start(*State) *round
	// selectNode returns the next round, or else the reason why there is none.
	selectNode(*State) (*round, string)
	// evaluate and rollOut queue jobs, before and after the round's expansion. Each is
	// called again once its jobs are done, until it queues nothing.
	evaluate(*State, *round)
	rollOut(*State, *round)
	record(*State, *round, result)
	// endRound is called when a round has joined the tree. It may give a reason to stop.
	endRound(*State, *round) string
	estimate(*State) Estimate
}

// races reports whether the search follows the adaptive schedule. One that only measures its seed has no races.
func (s *State) races() bool {
	rules := s.Settings
	return rules.Strategy != config.StrategyPool && rules.Schedule == config.ScheduleAdaptive && !rules.SkipRefine
}

func (s *State) strategy() strategy {
	switch {
	case s.Settings.Strategy == config.StrategyPool:
		return pool{}
	case s.races():
		return racing{}
	default:
		return mcts{}
	}
}

// phase is the step that a round has reached.
type phase int

const (
	evaluating phase = iota
	expanding
	rollingOut
	finished
)

// round evaluates one node, expands it and rolls its children out. It holds its
// results until it joins the tree.
type round struct {
	Number int       `json:"number"`
	Phase  phase     `json:"phase"`
	Jobs   []openJob `json:"tasks,omitempty"`

	// Node is the selected node's index in the tree.
	Node int `json:"node"`
	// Full is the node's full evaluation, if this round has made one.
	Full *evaluation `json:"full,omitempty"`
	// Fresh holds those of its trials that played no part in the selection.
	Fresh *evaluation `json:"fresh,omitempty"`
	// Reached says that Full meets the ASR target.
	Reached bool `json:"reached,omitempty"`

	Expand   bool     `json:"expand,omitempty"`
	K        int      `json:"k,omitempty"`
	Attempt  int      `json:"attempt,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	// Known is the size of the tree when the round began.
	Known int `json:"known"`
	// Evaluated holds a pool's guards that had a full evaluation by then.
	Evaluated []int `json:"evaluated,omitempty"`
	// FirstID is the first of the K node ids set aside for the children.
	FirstID  int    `json:"first_id"`
	UsedIDs  int    `json:"used_ids,omitempty"`
	Children []node `json:"children,omitempty"`

	Race *race `json:"race,omitempty"`
}

// openJob is an outstanding job. Its batches hold indexes in State.Members.
type openJob struct {
	ID      string `json:"id"`
	Purpose string `json:"purpose"`
	// Target is an index in the round's children, or else selected or theSeed.
	Target  int     `json:"target"`
	Batches []Batch `json:"batches,omitempty"`
}

// The targets that stand for the round's own node, and for the tree's root.
const (
	selected = -1
	theSeed  = -2
)

func (t openJob) kind() Kind {
	if t.Purpose == PurposeRefine {
		return Refine
	}
	return Evaluate
}

func (s *State) target(r *round, target int) *node {
	switch target {
	case selected:
		return &s.Tree[r.Node]
	case theSeed:
		return &s.Tree[0]
	default:
		return &r.Children[target]
	}
}

// isFirst reports whether r makes the seed's first evaluation.
func (s *State) isFirst(r *round) bool { return r.Node == 0 && s.Tree[0].Full == nil }

// ordinal tells a node's later jobs of one purpose from its first: "", "-2", "-3".
func ordinal(earlier int) string {
	if earlier == 0 {
		return ""
	}
	return "-" + strconv.Itoa(earlier+1)
}

// queueEvaluation asks for one trial of the target at each of the positions in Members.
func (s *State) queueEvaluation(r *round, target int, purpose, suffix string, replicate int, positions []int) {
	id := s.target(r, target).ID + "-" + purpose + suffix
	r.Jobs = append(r.Jobs, openJob{
		ID: id, Purpose: purpose, Target: target, Batches: []Batch{{Replicate: replicate, Instances: positions}},
	})
}

// open begins a round. Its children's ids are set aside now, so that they do not
// depend on which refiner answers first.
func (s *State) open(r *round) {
	r.Known, r.FirstID = len(s.Tree), s.NextID
	if r.Expand {
		n := &s.Tree[r.Node]
		r.Attempt = n.Refinements
		n.Refinements++
		s.NextID += r.K
		r.Evaluated = s.evaluatedInPool()
	}
	s.LastRound = r.Number
	s.Open = append(s.Open, r)
}

// advance does all that the results told so far allow.
func (s *State) advance() {
	for s.Stopped == "" {
		for i := range s.Open {
			s.advanceRound(i)
		}
		if s.Open[0].Phase != finished {
			return
		}
		reason := s.endOldestRound()
		if reason != "" {
			// How far later rounds got is an accident of timing, so they are dropped.
			s.Stopped = reason
			s.LastRound = s.Open[0].Number
			s.Open = nil
			return
		}
		s.Open = slices.Delete(s.Open, 0, 1)
		s.beginRounds()
	}
}

// advanceRound takes an open round through its steps, until it must wait for a job.
func (s *State) advanceRound(i int) {
	r := s.Open[i]
	for len(r.Jobs) == 0 && r.Phase != finished {
		switch r.Phase {
		case evaluating:
			s.strategy().evaluate(s, r)
			if len(r.Jobs) > 0 {
				return
			}
			r.Phase = finished
			if r.Expand && !r.Reached {
				r.Phase = expanding
				expand(s, r)
			}
		case expanding:
			if !s.dropDuplicates(r, s.Open[:i]) {
				return
			}
			r.Phase = rollingOut
		default:
			s.strategy().rollOut(s, r)
			if len(r.Jobs) == 0 {
				r.Phase = finished
			}
		}
	}
}

// dropDuplicates removes the children that an earlier round has made too. It returns
// false while one of those rounds may yet make some.
func (s *State) dropDuplicates(r *round, earlier []*round) bool {
	if slices.ContainsFunc(earlier, func(e *round) bool { return e.Expand && e.Phase < rollingOut }) {
		return false
	}
	r.Children = slices.DeleteFunc(r.Children, func(child node) bool {
		return hasGuard(s.Tree[r.Known:], child.Guard) ||
			slices.ContainsFunc(earlier, func(e *round) bool { return hasGuard(e.Children, child.Guard) })
	})
	return true
}

// endOldestRound joins the oldest open round to the tree, and gives any reason to stop.
func (s *State) endOldestRound() string {
	r := s.Open[0]
	s.Tree = r.join(s.Tree)
	if r.Expand && s.NextID == r.FirstID+r.K {
		s.NextID = r.FirstID + r.UsedIDs
	}
	reason := s.strategy().endRound(s, r)
	switch {
	case s.Settings.SkipRefine:
		return StopSkipRefine
	case r.Reached:
		return StopTarget
	case s.seedFault() != "":
		return s.seedFault()
	default:
		return reason
	}
}

// beginRounds begins as many rounds as may run at once, and stops if none is left.
func (s *State) beginRounds() {
	for len(s.Open) < s.Settings.Parallel {
		r, reason := s.strategy().selectNode(s)
		if r == nil {
			if len(s.Open) == 0 {
				s.Stopped = reason
			}
			return
		}
		s.open(r)
	}
}

// limitReached names the limit that allows no further round, if there is one.
func (s *State) limitReached() string {
	switch {
	case s.Ending != "":
		return s.Ending
	case s.LastRound >= s.Settings.MaxRounds:
		return StopMaxRounds
	case s.FullEvals >= s.Settings.MaxFullEvals:
		return StopMaxFullEvals
	default:
		return ""
	}
}

// inOpenRound reports whether an open round has selected the node.
func (s *State) inOpenRound(index int) bool {
	return slices.ContainsFunc(s.Open, func(r *round) bool { return r.Node == index })
}

// join adds the round's results to a tree.
func (r *round) join(tree []node) []node {
	if r.Full != nil {
		tree[r.Node].Full = r.Full
	}
	if r.Phase < rollingOut {
		return tree
	}
	for _, child := range r.Children {
		tree = append(tree, child)
		if child.Cheap != nil {
			backUp(tree, len(tree)-1)
		}
	}
	return tree
}

// evaluation is a tally, with the jobs whose rows went into it.
type evaluation struct {
	Jobs  []string      `json:"jobs"`
	Tally metrics.Tally `json:"tally"`
	// Repeats counts the runs of each instance beyond the first.
	Repeats int `json:"repeats,omitempty"`
	// Attacks holds the positions of the attacks that were run, and Unresisted those of them that were not
	// resisted. Only the adaptive schedule keeps them, as only its evaluations differ in their lists.
	Attacks    []int `json:"attacks,omitempty"`
	Unresisted []int `json:"unresisted,omitempty"`
}

func (e *evaluation) metrics() metrics.Metrics { return e.Tally.Metrics(1 + e.Repeats) }

// with returns both evaluations as one.
func (e *evaluation) with(other *evaluation) *evaluation {
	both := &evaluation{
		Jobs: slices.Concat(e.Jobs, other.Jobs), Tally: e.Tally,
		Attacks: slices.Concat(e.Attacks, other.Attacks), Unresisted: slices.Concat(e.Unresisted, other.Unresisted),
	}
	both.Tally.Merge(other.Tally)
	return both
}

// unresistedAmong counts the attacks that were not resisted, among those that another evaluation ran too.
func (e *evaluation) unresistedAmong(other *evaluation) (count int) {
	for _, position := range e.Unresisted {
		if slices.Contains(other.Attacks, position) {
			count++
		}
	}
	return count
}
