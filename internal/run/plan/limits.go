package plan

import (
	"slices"

	"guardsmith/internal/run/results"
)

const raisedLimitsNote = "limits below what this search had reached were raised, so that it loses nothing; " +
	"a new --id makes a shorter search from the stored trials"

// keepingProgressOf returns p with limits under which a stored search keeps all that it has found.
func (p Plan) keepingProgressOf(run results.Run) Plan {
	if !p.Kind.HasTree() || len(run.Nodes) == 0 {
		return p
	}
	asked := p.Config.Search
	last := run.Config.Search
	rules := &p.Config.Search
	last.MaxRounds = max(last.MaxRounds, run.MaxRounds)
	goesFurther := asked.MaxRounds > last.MaxRounds || asked.MaxFullEvals > last.MaxFullEvals
	if run.EndedByItsRules() && !goesFurther {
		// A search's last rounds depend on its limits, so only the same ones give the same winner.
		rules.MaxRounds = last.MaxRounds
		rules.MaxFullEvals = last.MaxFullEvals
	} else {
		rounds, fullEvals := p.limitsReachedBy(run)
		rules.MaxRounds = max(asked.MaxRounds, min(rounds, last.MaxRounds))
		rules.MaxFullEvals = max(asked.MaxFullEvals, min(fullEvals, last.MaxFullEvals))
	}
	if run.HeldOut != nil && !goesFurther {
		rules.HeldOut = true
		rules.HeldOutRepeats = max(asked.HeldOutRepeats, last.HeldOutRepeats)
	}
	if *rules != asked {
		p.addNote(raisedLimitsNote)
	}
	return p
}

// limitsReachedBy returns limits that allow every round which a search has begun, and
// each of its expansions.
func (p Plan) limitsReachedBy(run results.Run) (rounds, fullEvals int) {
	// A round expands its node only if a later one could select the children.
	laterRounds := p.Config.Search.Parallel
	if p.Races() {
		laterRounds = 1
	}
	rounds, evaluated := run.Round, 0
	for _, node := range run.Nodes {
		if node.Parent != "" {
			rounds = max(rounds, node.Round+laterRounds)
		}
		if node.Full != nil {
			evaluated++
		}
	}
	if p.Races() && rounds > 0 {
		// The adaptive schedule keeps one for its closing round.
		return rounds, evaluated + 1
	}
	return rounds, rounds + 1
}

// maxCycles is the most that attack.cycles takes.
const maxCycles = 10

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
	return p.Config.Attack.Cycles <= maxCycles && repeats <= maxRepeats && gridSize <= maxCells
}
