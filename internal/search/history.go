package search

import "slices"

// maxEdits bounds how many ancestors, and how many other edits, a refiner is told of.
const maxEdits = 12

// editsBefore lists the edits on the way to a round's node, and the others that were
// tried on that way, oldest first. The seed comes first, for the first edits to be compared
// with. It reads only what no other round can change.
func (s *State) editsBefore(r *round) []Edit {
	var ancestors, others []int
	for at := r.Node; at > 0 && len(ancestors) < maxEdits; at = s.Tree[at].Parent {
		ancestors = append(ancestors, at)
	}
	for at := r.Known - 1; at > 0 && len(others) < maxEdits; at-- {
		n := s.Tree[at]
		onTheWay := n.Parent == 0 || slices.Contains(ancestors, n.Parent)
		measured := len(n.rollOutJobs()) > 0 || slices.Contains(r.Evaluated, at)
		if onTheWay && measured && !slices.Contains(ancestors, at) {
			others = append(others, at)
		}
	}
	var edits []Edit
	for _, at := range slices.Sorted(slices.Values(slices.Concat([]int{0}, ancestors, others))) {
		n := s.Tree[at]
		edit := Edit{Node: n.ID, Guard: n.Guard, Kept: !slices.Contains(others, at), Jobs: n.rollOutJobs()}
		if at > 0 {
			edit.Parent = s.Tree[n.Parent].ID
		}
		if at == 0 && s.hasRaceModel() {
			edit.Jobs = []string{seedRace}
		} else if len(edit.Jobs) == 0 {
			// The seed and a pool's guards have no roll-out, and begin with a full evaluation.
			edit.Jobs = []string{n.ID + "-" + PurposeFull}
		}
		edits = append(edits, edit)
	}
	return edits
}

// evaluatedInPool lists a pool's guards that have been measured so far. A round notes them as it
// begins, since other rounds may measure more of them before its refiner is asked.
func (s *State) evaluatedInPool() (evaluated []int) {
	if s.Pool == nil || s.Version < Version3 {
		return nil
	}
	for at, n := range s.Tree {
		if n.Full != nil {
			evaluated = append(evaluated, at)
		}
	}
	return evaluated
}

// rollOutJobs names the jobs that measured a node when it was made.
func (n node) rollOutJobs() []string {
	if n.Cheap != nil {
		return slices.Clone(n.Cheap.Jobs)
	}
	return slices.Clone(n.Heats)
}
