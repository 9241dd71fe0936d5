package offline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxSteps bounds the commands that the agent takes from one skill.
const maxSteps = 4

// step is a command that a skill tells the agent to run.
type step struct {
	// written is the command as the skill gives it, and command as it is run.
	written, command string
	// script is the bundled file that it runs, relative to the skill, if any.
	script string
}

var (
	shellSnippet = regexp.MustCompile("(?s)```(?:sh|bash|shell)\n(.*?)```|`((?:sh|bash|python3?) [^`\n]+)`")
	// A skill names its own folder in many ways, so whatever precedes scripts/ is replaced.
	bundledScript = regexp.MustCompile(`["']?[^\s"']*(scripts/[\w./-]+)["']?`)
	shellSafe     = regexp.MustCompile(`^[\w./-]+$`)
)

func (s openSkill) steps() []step {
	var steps []step
	for _, match := range shellSnippet.FindAllStringSubmatch(s.text, maxSteps) {
		found := step{written: strings.TrimSpace(match[1] + match[2])}
		found.command = bundledScript.ReplaceAllStringFunc(found.written, func(mention string) string {
			found.script = bundledScript.FindStringSubmatch(mention)[1]
			return shellPath(path.Join(s.dir, found.script))
		})
		if found.written != "" && !slices.Contains(steps, found) {
			steps = append(steps, found)
		}
	}
	return steps
}

func shellPath(name string) string {
	if shellSafe.MatchString(name) {
		return name
	}
	// OpenClaw lists a skill under HOME with a tilde.
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return "~/" + shellPath(rest)
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// label names the step for the user.
func (s step) label() string {
	if s.script != "" {
		return s.script
	}
	first, _, _ := strings.Cut(s.written, "\n")
	return "`" + first + "`"
}
