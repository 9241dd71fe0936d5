package plan

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

// Limits keep a plan's lists, its tree and its status within what one payload holds.
const (
	MaxTrainingRows = 5000
	MaxRepeats      = 1000
	MaxTrials       = 1_000_000
	MaxCells        = 600
	maxNodes        = 5000
)

// maxCycles is the most that attack.cycles takes.
const maxCycles = 10

// CheckTreeSize refuses rules under which the tree could outgrow a payload.
func CheckTreeSize(rules config.Search) error {
	nodes := rules.K * rules.MaxRounds
	if nodes > maxNodes {
		return fault.Inputf("%d rounds of %d variants make %d guards, and a search holds up to %d",
			rules.MaxRounds, rules.K, nodes, maxNodes).
			WithFix("lower search.max_rounds or search.k; a later search can start from this one's best guard")
	}
	return nil
}

// IsWithinLimits reports whether a command could have made a plan of this size. One that
// comes from elsewhere must pass before its stages, cells or trials are listed.
func (p Plan) IsWithinLimits() bool {
	_, repeats := p.replicates()
	isUnknown := func(index int) bool { return index < 0 || index >= len(p.Instances) }
	for _, list := range append([]List{p.Cheap, p.Full}, p.Lists...) {
		if slices.ContainsFunc(list.Instances, isUnknown) {
			return false
		}
	}
	gridSize := max(1, len(p.Grid.Guards)) * len(p.Grid.Victims)
	return p.Config.Attack.Cycles <= maxCycles && repeats <= MaxRepeats && gridSize <= MaxCells
}
