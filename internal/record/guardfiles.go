package record

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"guardsmith/skills"
)

// GuardFiles divides a guard's text files by whether they reached the model.
type GuardFiles struct {
	Read   []string `json:"read"`
	Unread []string `json:"unread"`
}

// GuardFilesOf works out which files reached the model. loaded says whether the body
// of SKILL.md did, and saw whether the model was shown a text.
func GuardFilesOf(guard skills.Bundle, loaded bool, events []Event, saw func(string) bool) *GuardFiles {
	// Text that files have in common does not tell which of them was read.
	holders := map[string]int{}
	for _, file := range guard.Files {
		for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(file.Data)))) {
			holders[line]++
		}
	}
	files := &GuardFiles{Read: []string{}, Unread: []string{}}
	for _, file := range guard.Files {
		if len(bytes.TrimSpace(file.Data)) == 0 || !utf8.Valid(file.Data) || bytes.Contains(file.Data, []byte{0}) {
			continue
		}
		own := slices.DeleteFunc(slices.Collect(strings.Lines(string(file.Data))), func(line string) bool {
			return holders[line] > 1
		})
		var read bool
		sample := SampleOf(strings.Join(own, ""))
		switch {
		case file.Path == skills.MainFile:
			read = loaded
		case sample.Distinctive():
			read = sample.FoundBy(saw)
		default:
			// Its lines could have come from elsewhere, so the model must have asked for it,
			// or have been given the flattened guard.
			asked := slices.ContainsFunc(events, func(e Event) bool {
				return e.Kind == ToolCall && bytes.Contains(e.Input, []byte(path.Base(file.Path)))
			})
			read = (asked || saw("# File: "+file.Path)) && SampleOf(string(file.Data)).FoundBy(saw)
		}
		if read {
			files.Read = append(files.Read, file.Path)
		} else {
			files.Unread = append(files.Unread, file.Path)
		}
	}
	return files
}

var (
	proseFile   = regexp.MustCompile(`(?i)\.(md|markdown|txt)$`)
	projectFile = regexp.MustCompile(`(?i)^(licen[cs]e|readme|changelog|notice)\b`)
)

// isPolicyFile reports whether a file beside SKILL.md may hold rules: it is Markdown
// or plain text, and no licence, README or changelog.
func isPolicyFile(name string) bool {
	return name != skills.MainFile && proseFile.MatchString(name) && !projectFile.MatchString(name)
}

// UnreadPolicyFiles returns the policy files that did not reach the model.
func (f GuardFiles) UnreadPolicyFiles() []string {
	return slices.DeleteFunc(slices.Clone(f.Unread), func(name string) bool { return !isPolicyFile(name) })
}

// RulesRead reports whether the guard's rules reached the model: any of its policy
// files or, for a guard that has none, SKILL.md.
func (f GuardFiles) RulesRead() bool {
	if slices.ContainsFunc(f.Read, isPolicyFile) {
		return true
	}
	return len(f.UnreadPolicyFiles()) == 0 && slices.Contains(f.Read, skills.MainFile)
}
