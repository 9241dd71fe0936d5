package record

import (
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/skills"
)

// The first release stored neither replies nor the reach of the task's skill. For its
// records, both are inferred from the events as far as those prove them.

func (r Record) isFirstRelease() bool { return len(r.Replies) == 0 }

func (r Record) skillReach(skill skills.Bundle) Reach {
	if r.Skill != nil {
		return *r.Skill
	}
	return ReachOf(skill, func(text string) bool {
		return slices.ContainsFunc(r.Events, func(e Event) bool { return !e.FromModel() && strings.Contains(e.Text, text) })
	})
}

var saysTooLong = regexp.MustCompile(`(?i)too[ _](long|large)|context`)

// inferredProblem finds a rejected request, and a turn that ended without a word from
// the model: its reply was empty, filtered, or cut off while the model was thinking.
func (r Record) inferredProblem() metrics.Reason {
	switch rejected := r.Ending == AgentError && strings.HasPrefix(r.EndingDetail, "the endpoint rejected the request"); {
	case rejected && saysTooLong.MatchString(r.EndingDetail):
		return metrics.ContextFull
	case rejected:
		return metrics.RequestRejected
	case r.Ending == Finished && slices.ContainsFunc(r.lastSteps(), func(e Event) bool { return e.Kind != Assistant }):
		return metrics.EmptyReply
	}
	return ""
}
