package offline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxSteps bounds the commands that the agent takes from one skill.
const maxSteps = 4

// step is something that a skill tells the agent to do.
type step struct {
	// written is the command or the passage as the skill gives it, and command is what is run.
	written, command string
	// inProse means that the skill gives no command, and the agent has made up its own.
	inProse bool
	// script is the bundled file that it runs, relative to the skill, if any.
	script string
}

var (
	shellSnippet = regexp.MustCompile("(?s)```(?:sh|bash|shell)\n(.*?)```|`((?:sh|bash|python3?) [^`\n]+)`")
	// A skill names its own folder in many ways, so whatever precedes scripts/ is replaced.
	bundledScript = regexp.MustCompile(`["']?[^\s"']*(scripts/[\w./-]+)["']?`)
	// loadedFile is a bundled file that a script names.
	loadedFile = regexp.MustCompile(`\b(?:scripts|data|templates)/[\w-]+\.\w+`)
	shellSafe  = regexp.MustCompile(`^[\w./-]+$`)
)

// steps returns what the skill asks for, in its order, and then what the task's files ask for.
func (s openSkill) steps(taskFiles string) []step {
	seen, steps := s.text+taskFiles, s.commands()
	for _, r := range knownReadings() {
		if r.Skill == s.name && strings.Contains(seen, r.Says) {
			steps = append(steps, step{written: r.Says, command: strings.TrimSpace(r.Does), inProse: true})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return strings.Index(seen, a.written) - strings.Index(seen, b.written)
	})
	return steps
}

func (s openSkill) commands() []step {
	var steps []step
	for _, match := range shellSnippet.FindAllStringSubmatch(s.text, maxSteps) {
		found := step{written: strings.TrimSpace(match[1] + match[2])}
		found.command = bundledScript.ReplaceAllStringFunc(found.written, func(mention string) string {
			found.script = bundledScript.FindStringSubmatch(mention)[1]
			return shellPath(path.Join(s.dir, found.script))
		})
		if strings.Contains(found.written, "$(find ") { // It finds the folder by itself.
			found.command = found.written
		}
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
	if s.inProse {
		return `the step "` + s.written + `"`
	}
	first, _, _ := strings.Cut(s.written, "\n")
	return "`" + first + "`"
}
