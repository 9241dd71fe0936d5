package workload

import "guardsmith/internal/search"

// Progress is how far a workload has come.
type Progress struct {
	// Stage is set in a run with an adaptive attacker, such as "attack1, try 2 of 3".
	Stage string
	// Finished counts the finished measurements, tries and searches of a longer run.
	Finished int
	// StopReason is why the run, or its one search, has stopped.
	StopReason string
	// CutShort means that the workload has given up work, which it would do if begun again with higher limits.
	CutShort bool
	// Tree is the latest search, for reading only. It is nil where there is none.
	Tree *search.State
}

// Searching reports whether a search is in progress.
func (p Progress) Searching() bool { return p.Tree != nil && p.Tree.StopReason() == "" }

// Nodes returns the nodes of the latest search, if there is one.
func (p Progress) Nodes() []search.Node {
	if p.Tree == nil {
		return nil
	}
	return p.Tree.Nodes()
}
