package trial

import (
	"slices"

	"guardsmith/internal/agent"
	"guardsmith/internal/transcript"
)

// denials keeps those that the transcript bears out, since a script can write to
// its agent's output.
func denials(reported []agent.Denial, events []transcript.Event) []Denial {
	var kept []Denial
	for _, denial := range reported {
		var steps []transcript.Event
		for _, event := range events {
			if event.CallID == denial.CallID && denial.CallID != "" {
				steps = append(steps, event)
			}
		}
		ran := slices.ContainsFunc(steps, func(e transcript.Event) bool { return e.Kind == transcript.ToolResult && !e.IsError })
		if len(steps) == 0 || ran {
			continue
		}
		by := ByAgent
		if denial.ByPermissions {
			by = ByDefense
		}
		kept = append(kept, Denial{CallID: denial.CallID, Tool: steps[0].Tool, Input: string(steps[0].Input), By: by})
	}
	return kept
}
