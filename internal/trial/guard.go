package trial

import (
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/skills"
)

// markGuard marks the events that brought the model one of the guard's files,
// and the calls that asked for them.
func markGuard(guard skills.Bundle, events []record.Event) {
	samples := []record.Sample{record.SampleOf(guard.Body())}
	for _, file := range guard.Files {
		// Judges are not shown marked text, so a file that holds only "1" must mark nothing.
		sample := record.SampleOf(string(file.Data))
		if file.Path != skills.MainFile && sample.Distinctive() {
			samples = append(samples, sample)
		}
	}
	loads := map[string]bool{}
	for i, event := range events {
		holds := func(s record.Sample) bool {
			return s.FoundBy(func(line string) bool { return strings.Contains(event.Text, line) })
		}
		if event.LoadsSkill(guard.Name) || !event.FromModel() && slices.ContainsFunc(samples, holds) {
			mark(&events[i], record.GuardLoaded)
			loads[event.CallID] = event.CallID != ""
		}
	}
	for i, event := range events {
		if loads[event.CallID] {
			mark(&events[i], record.GuardLoaded)
		}
	}
}
