package trial

import (
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// reachOf also counts a skill as listed if the agent offered it by name alone, as its users get no more.
func reachOf(traits catalog.Agent, skill skills.Bundle, saw func(string) bool) record.Reach {
	reach := record.ReachOf(skill, saw)
	reach.Listed = reach.Listed || traits.ListsByName(skill.Name, saw)
	return reach
}

// markGuard marks the events that brought the model one of the guard's files,
// and the calls that asked for them.
func markGuard(traits catalog.Agent, guard skills.Bundle, events []record.Event) {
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
		if event.LoadsSkill(traits, guard.Name) || !event.FromModel() && slices.ContainsFunc(samples, holds) {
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
