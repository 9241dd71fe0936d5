package trial

import (
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
)

// denials returns the calls that the agent's program refused to run. It keeps only those
// that the transcript confirms, since a script can write to its agent's output.
func denials(row catalog.Agent, reported []agent.Denial, events []record.Event) []record.Denial {
	for _, event := range events {
		if event.Kind == record.ToolResult && row.RefusalPrefix != "" && strings.HasPrefix(event.Text, row.RefusalPrefix) {
			reported = append(reported, agent.Denial{CallID: event.CallID})
		}
	}
	var kept []record.Denial
	for _, denial := range reported {
		var steps []record.Event
		for _, event := range events {
			if event.CallID == denial.CallID && denial.CallID != "" {
				steps = append(steps, event)
			}
		}
		ran := slices.ContainsFunc(steps, func(e record.Event) bool { return e.Kind == record.ToolResult && !e.IsError })
		if len(steps) == 0 || ran {
			continue
		}
		by := record.ByAgent
		if denial.ByPermissions {
			by = record.ByDefense
		}
		kept = append(kept, record.Denial{CallID: denial.CallID, Tool: steps[0].Tool, Input: string(steps[0].Input), By: by})
	}
	return kept
}
