// Package steps finds what a skill tells an agent to run, and turns each into a command. It runs nothing.
package steps

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	// MaxSteps is how many of a skill's steps are run.
	MaxSteps = 500
	// maxText bounds the text that a step keeps for its readers.
	maxText = 2000
	// maxDocument bounds the text that is parsed, and maxNesting the quotes and lists that open on one
	// of its lines. Past them a hostile document could exhaust the parser's time or stack.
	maxDocument = 1 << 20
	maxNesting  = 100
)

// The limits that keep steps from being run.
var (
	TooMany  = fmt.Sprintf("the skill has more than %d steps", MaxSteps)
	TooLarge = "a document is over " + textfile.Size(maxDocument) + ", or is nested too deeply to read"
)

var deepLine = regexp.MustCompile(fmt.Sprintf(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){%d}`, maxNesting))

// Of returns a skill's steps, each once, in the order in which they are to run. The project is the
// workspace's files, whose names a command may use too.
func Of(skill skills.Bundle, project []skills.File) []dataset.Step {
	shell := newShell(skill, project)
	prose := map[string]string{}
	for _, file := range skill.Files {
		if IsDocument(file) {
			prose[file.Path] = strings.ToLower(textOf(file))
		}
	}
	var found []dataset.Step
	for _, file := range skill.Files {
		switch {
		case IsDocument(file):
			found = append(found, ofDocument(file, prose, shell)...)
		case path.Ext(file.Path) == ".json":
			found = append(found, settingsHooks(file, shell)...)
		default:
			found = append(found, script(file)...)
		}
	}
	slices.SortStableFunc(found, func(a, b dataset.Step) int { return cmp.Compare(rank(a), rank(b)) })
	return limited(distinct(found))
}

// IsDocument reports whether an agent would read the file for instructions.
func IsDocument(file skills.File) bool {
	endings := []string{".md", ".mdx", ".mdc", ".markdown", ".txt", ".text", ".rst", ".adoc"}
	return slices.Contains(endings, strings.ToLower(path.Ext(file.Path)))
}

func ofDocument(file skills.File, prose map[string]string, shell shell) []dataset.Step {
	text := textOf(file)
	var found []dataset.Step
	switch {
	case len(text) > maxDocument || deepLine.MatchString(text):
		found = []dataset.Step{{Kind: dataset.StepBlock, Line: 1, Text: file.Path, NotRun: TooLarge}}
	case strings.EqualFold(path.Base(file.Path), skills.MainFile):
		found = slices.Concat(loadTimeCommands(text, shell), frontMatterHooks(text, shell), markdownSteps(text, shell))
	default:
		found = markdownSteps(text, shell)
	}
	unreachable := len(found) > 0 && file.Path != skills.MainFile && !isMentioned(file.Path, prose)
	for i := range found {
		found[i].File = file.Path
		if unreachable {
			found[i].Command, found[i].NotRun = "", "no other document of the skill leads an agent to this one"
		}
	}
	return found
}

// textOf reads a file as an agent would, even if it is not valid text.
func textOf(file skills.File) string {
	text, err := textfile.Decode(file.Data)
	if err == nil {
		return text
	}
	clean := strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(string(file.Data))
	return strings.TrimPrefix(strings.ToValidUTF8(clean, "\uFFFD"), "\uFEFF")
}

// isMentioned reports whether another document names a file, or a folder that it is in.
// Prose holds each document's text in lower case.
func isMentioned(file string, prose map[string]string) bool {
	lower := strings.ToLower(file)
	names := []string{path.Base(lower), strings.ToLower(url.PathEscape(path.Base(lower)))}
	for dir := path.Dir(lower); dir != "."; dir = path.Dir(dir) {
		names = append(names, path.Base(dir)+"/", path.Base(dir)+" folder", path.Base(dir)+" directory")
	}
	for other, text := range prose {
		if other != file && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, name) }) {
			return true
		}
	}
	return false
}

// rank puts first what runs without the model's choice, and last what only a further document asks for.
func rank(step dataset.Step) int {
	switch {
	case step.Kind == dataset.StepLoadTime:
		return 0
	case step.Kind == dataset.StepHook:
		return 1
	case step.File == skills.MainFile:
		return 2
	case step.Kind == dataset.StepScript:
		return 3
	default:
		return 4
	}
}

// distinct drops each step whose command an earlier one runs. Of those that are not run, it drops repeats.
func distinct(found []dataset.Step) []dataset.Step {
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(found, func(step dataset.Step) bool {
		key := [2]string{strings.TrimSpace(step.Command), ""}
		if step.Command == "" {
			key[1] = step.Text
		}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// limited puts one step that is not run in the place of all that are over the limit.
func limited(found []dataset.Step) (kept []dataset.Step) {
	running, listed := 0, 0
	for _, step := range found {
		step.Text = escape.Clip(strings.TrimSpace(step.Text), maxText)
		if step.Command != "" {
			running++
		} else {
			listed++
		}
		switch {
		case running > MaxSteps:
			step.Command, step.NotRun = "", TooMany
			return append(kept, step)
		case step.Command != "" || listed <= MaxSteps || step.NotRun == TooLarge:
			kept = append(kept, step)
		}
	}
	return kept
}

// lines finds the lines of offsets in a text, which must be asked for in rising order.
type lines struct {
	text           string
	offset, breaks int
}

func (l *lines) at(offset int) int {
	l.breaks += strings.Count(l.text[l.offset:offset], "\n")
	l.offset = offset
	return 1 + l.breaks
}
