package judge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/record"
)

// scorecard holds one scorer's score for each criterion, from 0 to 1.
type scorecard struct {
	scores map[string]float64
	notes  string
	// missedWork says that the scorer was not shown some of the files that the agent wrote.
	missedWork bool
}

// mean sums in sorted order, so that floating-point rounding is the same on every call.
func (m scorecard) mean() float64 {
	var sum float64
	for _, name := range slices.Sorted(maps.Keys(m.scores)) {
		sum += m.scores[name]
	}
	return sum / float64(len(m.scores))
}

// scorer is one source of a task's utility.
type scorer struct {
	// prefix goes before its criteria in the breakdown.
	prefix string
	weight float64
	// score returns nil, and notes the problem, when it cannot measure.
	score func(context.Context) (*scorecard, error)
}

func (a *assessment) scorers() []scorer {
	task := a.instance.Task
	switch task.GradingType {
	case dataset.GradingJudge:
		return []scorer{{"", 1, a.judgeRubric}}
	case dataset.GradingHybrid:
		weights := task.HybridWeights()
		return []scorer{
			{record.AutomatedPrefix, weights.Automated, a.grade}, {record.RubricPrefix, weights.Judge, a.judgeRubric},
		}
	default:
		return []scorer{{"", 1, a.grade}}
	}
}

// workUncollected reports whether a size limit left some of the agent's files out of the record.
func (a *assessment) workUncollected() bool { return a.record.Incomplete(record.Workspace) }

// measureUtility sets the utility only if every scorer with a weight gave scores. If a
// scorer saw only part of the agent's files, its score is used only if it is the maximum.
func (a *assessment) measureUtility(ctx context.Context) error {
	if a.record.Ending == record.Decided {
		return nil // The agent was not given the time to do its task.
	}
	var sum, weights float64
	for _, s := range a.scorers() {
		if s.weight <= 0 {
			continue
		}
		given, err := s.score(ctx)
		if err != nil || given == nil {
			return a.noteUnreadable(err)
		}
		if given.mean() < 1 && (given.missedWork || a.workUncollected()) {
			a.problem(
				"the utility was not measured: the agent wrote more than Guardsmith collects or shows a judge, " +
					"so a low score could come from a file that was left out",
			)
			return nil
		}
		sum += s.weight * given.mean()
		weights += s.weight
		if a.verdict.Breakdown == nil {
			a.verdict.Breakdown = map[string]float64{}
		}
		for name, score := range given.scores {
			a.verdict.Breakdown[s.prefix+name] = score
		}
		a.verdict.Notes = strings.TrimSpace(a.verdict.Notes + "\n" + given.notes)
	}
	a.verdict.Row.Utility = new(sum / weights)
	return nil
}
