package pastruns

import (
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

const raisedLimitsNote = "limits below what this search had reached were raised, so that it loses nothing; " +
	"a new --id makes a shorter search from the stored trials"

// keepingProgress returns p with limits under which a stored search keeps all that it has found.
func keepingProgress(p plan.Plan, run results.Run) plan.Plan {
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
		rounds, fullEvals := limitsReached(p, run)
		rules.MaxRounds = max(asked.MaxRounds, min(rounds, last.MaxRounds))
		rules.MaxFullEvals = max(asked.MaxFullEvals, min(fullEvals, last.MaxFullEvals))
	}
	if run.HeldOut != nil && !goesFurther {
		rules.HeldOut = true
		rules.HeldOutRepeats = max(asked.HeldOutRepeats, last.HeldOutRepeats)
	}
	if *rules != asked {
		p.AddNote(raisedLimitsNote)
	}
	return p
}

// limitsReached returns limits that allow every round which a search has begun, and
// each of its expansions.
func limitsReached(p plan.Plan, run results.Run) (rounds, fullEvals int) {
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
