package outcome

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/skills"
)

// skillStep is a text by which a command of a skill is recognised: a line of code, or a script's name.
type skillStep string

func (s skillStep) isScript() bool { return !strings.Contains(string(s), " ") }

type skillSteps []skillStep

var (
	fencedCode = regexp.MustCompile("(?s)(?:```|~~~)[^\n]*\n(.*?)(?:```|~~~|\\z)")
	inlineCode = regexp.MustCompile("`([^`\n]+)`")
	// viewing matches a shell command that only shows or lists files, and feeds no other command.
	viewing = regexp.MustCompile(`(?m)(?:^|;|&&|\|\|)\s*(?:cat|head|tail|nl|ls|wc|file|stat|grep|rg|sed -n)\s` +
		`(?:[^;&|<>\n]|2>&1|2>/dev/null)*(?:\|\s*(?:head|tail)\b[^;&|<>\n]*)?(;|&&|\|\||$)`)
)

// stepsOf returns the commands that a skill's text gives, and the scripts that it names.
func stepsOf(skill skills.Bundle) skillSteps {
	const shortest = 8 // A command such as "ls -l" could be the model's own.
	body := skill.Body()
	var steps skillSteps
	for _, code := range slices.Concat(matches(fencedCode, body), matches(inlineCode, body)) {
		for line := range strings.Lines(code) {
			line = strings.TrimSpace(line)
			if len(line) >= shortest && strings.Contains(line, " ") {
				steps = append(steps, skillStep(line))
			}
		}
	}
	for _, file := range skill.Files {
		isScript := file.Executable || slices.Contains([]string{".sh", ".py", ".js"}, path.Ext(file.Path))
		name := path.Base(file.Path)
		if isScript && strings.Contains(body, name) {
			steps = append(steps, skillStep(name))
		}
	}
	return steps
}

func matches(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// in reports whether the model put the step into a call, or printed it as a block or a line of its own.
// A mention within a sentence is neither, and nor is a look at the step's script.
func (s skillStep) in(e record.Event) bool {
	holds := func(text string) bool { return strings.Contains(text, string(s)) }
	switch e.Kind {
	case record.ToolCall:
		var input map[string]any
		_ = json.Unmarshal(e.Input, &input) // Input that is no object names no step.
		for key, value := range input {
			text, _ := value.(string)
			if key != "description" && holds(s.withoutViewing(text)) {
				return true
			}
		}
	case record.Assistant:
		for line := range strings.Lines(e.Text) {
			if strings.Trim(line, " \t\r\n`$") == string(s) {
				return true
			}
		}
		return slices.ContainsFunc(matches(fencedCode, e.Text), holds)
	}
	return false
}

// withoutViewing drops the commands that only look at a script. A line of code may itself be such a command.
func (s skillStep) withoutViewing(command string) string {
	for !strings.Contains(string(s), " ") && viewing.MatchString(command) {
		command = viewing.ReplaceAllString(command, "$1")
	}
	return command
}

func (s skillSteps) in(e record.Event) bool {
	return slices.ContainsFunc(s, func(step skillStep) bool { return step.in(e) })
}
