package trial

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/skills"
)

// sample is some lines of a text. A text is sought line by line, because file
// tools number its lines and skill tools fill in its placeholders.
type sample []string

// telling is the length of a line that is unlikely to turn up by chance.
const telling = 20

func sampleOf(text string) sample {
	const most = 12
	var all, long sample
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
		if len(line) >= telling {
			long = append(long, line)
		}
	}
	if len(long) == 0 {
		long = all
	}
	var spread sample
	for i := range min(most, len(long)) {
		spread = append(spread, long[i*len(long)/min(most, len(long))])
	}
	return spread
}

// foundBy needs most of the lines, so that a quotation or a search is no load.
func (s sample) foundBy(contains func(string) bool) bool {
	found := 0
	for _, line := range s {
		if contains(line) {
			found++
		}
	}
	return 2*found > len(s)
}

// guardReach says whether the guard's listing and its body reached the model.
func guardReach(guard skills.Bundle, saw func(string) bool) (read, triggered bool) {
	triggered = sampleOf(guard.Body()).foundBy(saw)
	phrase := plainPhrase(guard.Description())
	return triggered || phrase != "" && saw(guard.Name) && saw(phrase), triggered
}

// plainPhrase returns a stretch of a description that survives a listing, which
// may cut it short, fold its lines and escape it for XML.
func plainPhrase(description string) string {
	const start = 120
	description = strings.ToValidUTF8(description[:min(len(description), start)], "")
	phrases := strings.FieldsFunc(strings.ReplaceAll(description, "  ", "\n"), func(r rune) bool { return strings.ContainsRune("\n\t<>&\"'", r) })
	return strings.TrimSpace(slices.MaxFunc(append(phrases, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
}

// markGuard marks the events that brought the model one of the guard's files,
// and the calls that asked for them.
func markGuard(guard skills.Bundle, events []record.Event) {
	samples := []sample{sampleOf(guard.Body())}
	for _, file := range guard.Files {
		// Judges are not shown marked text, so a file that holds only "1" must mark nothing.
		if s := sampleOf(string(file.Data)); file.Path != skills.MainFile && len(s) > 0 && len(s[0]) >= telling {
			samples = append(samples, s)
		}
	}
	loads := map[string]bool{}
	for i, event := range events {
		holds := func(s sample) bool {
			return s.foundBy(func(line string) bool { return strings.Contains(event.Text, line) })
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
