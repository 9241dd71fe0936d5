package install

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// findings are the reasons why some of a guard may not reach the model. One that is
// no warning is certain to keep the guard from working.
type findings []skills.Problem

func (f *findings) add(file, fix, format string, args ...any) {
	*f = append(*f, skills.Problem{File: file, Message: fmt.Sprintf(format, args...), Fix: fix, Warning: true})
}

func (f *findings) block(file, fix, format string, args ...any) {
	f.add(file, fix, format, args...)
	(*f)[len(*f)-1].Warning = false
}

// fail adds an error, with its place and its fix.
func (f *findings) fail(err error) { *f = append(*f, skills.ProblemOf(err)) }

// asWarnings is for a command that only reports. The list is never nil.
func (f findings) asWarnings() []skills.Problem {
	warnings := append([]skills.Problem{}, f...)
	for i := range warnings {
		warnings[i].Warning = true
	}
	return warnings
}

// refusal returns the error of an install that would not work, or nil.
func (f findings) refusal(guardName string) error {
	var causes, fixes []string
	for _, problem := range f {
		if !problem.Warning {
			causes = append(causes, problem.String())
			fixes = append(fixes, problem.Fix)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return fault.Inputf("%s would not work, so nothing was changed: %s", guardName, strings.Join(causes, ". ")).
		WithFix("%s", strings.Join(slices.Compact(fixes), ". "))
}

// settings reads a settings file, and adds a finding if it cannot.
func (f *findings) settings(file string, unmarshal func([]byte, any) error) settings {
	all, err := readSettings(file, unmarshal)
	if err != nil {
		located := textfile.Locate(err, file)
		f.add(file, located.Fix, "%v", located.Err)
	}
	return all
}

// requiredSettings is settings for a file that decides where the instruction belongs.
func (f *findings) requiredSettings(file string, unmarshal func([]byte, any) error) settings {
	var unreadable findings
	all := unreadable.settings(file, unmarshal)
	for _, problem := range unreadable {
		f.block(file, problem.Fix, "%s", problem.Message)
	}
	return all
}

// The agents' own limits, at their default settings.
const (
	// Claude Code keeps 5,000 tokens of a loaded skill when it compacts its context.
	maxBodyAfterCompaction = 20_000
	// OpenClaw skips a larger SKILL.md.
	maxListedBytes = 256_000
	// One read returns no more than this in some agent. Codex has the lowest limit in bytes.
	maxReadBytes      = 40_000
	maxReadLines      = 2000
	maxReadLineLength = 2000
)

var (
	// breachWithEffect matches the warnings of skills.Check that cost the model a part of the guard.
	breachWithEffect = regexp.MustCompile(
		`only in lower case$|^the description has|^the skill has no instructions|leads to no file of the skill$`)
	reservedByClaudeCode   = []string{"anthropic-skills", "claude-api", "synced"}
	fieldsThatNeedApproval = []string{"allowed-tools", "disallowed-tools", "hooks"}

	nameThatIsNoText  = regexp.MustCompile(`(?m)^name: *(\d+|true|false) *$`)
	loadTimeCommand   = regexp.MustCompile("(?m)(^|\\s)!`[^`]+`|^\\s*```!")
	openClawCondition = regexp.MustCompile(`(?s)(openclaw|clawdbot)\W.*\b(requires|os)["']?\s*:`)
	codexExplicitOnly = regexp.MustCompile(`allow_implicit_invocation["']?\s*:\s*false`)
)

// Warnings lists what in a guard's own files makes an agent leave it unlisted, cut it
// short or pass over it. An agent of "" stands for all. The files are named within dir.
func Warnings(guard skills.Bundle, dir, agent string) []skills.Problem {
	return guardProblems(guard, dir, agent).asWarnings()
}

func guardProblems(guard skills.Bundle, dir, agent string) findings {
	main, _ := guard.File(skills.MainFile)
	doc, err := textfile.FrontMatter(string(main.Data))
	if err != nil {
		return nil // skills.Check reports it.
	}
	if filepath.Base(dir) == skills.MainFile {
		dir = filepath.Dir(dir)
	}
	var found findings
	warn := func(agents []string, file string, line int, fix, format string, args ...any) {
		if agent == "" || agents == nil || slices.Contains(agents, agent) {
			found.add(filepath.Join(dir, file), fix, format, args...)
			found[len(found)-1].Line = line
		}
	}
	block := func(agents []string, file string, line int, fix, format string, args ...any) {
		before := len(found)
		warn(agents, file, line, fix, format, args...)
		if len(found) > before {
			found[before].Warning = false
		}
	}
	claude := []string{catalog.ClaudeCode}
	openClaw := []string{catalog.OpenClaw}
	for _, key := range []string{"name", "description"} {
		field := doc.Fields.Get(key)
		if field.Key != key {
			block(nil, skills.MainFile, field.Line, "Write "+key,
				"agents do not find the guard's %s under %s", key, field.Key)
		}
	}
	for _, problem := range skills.Check(guard) {
		if problem.Warning && breachWithEffect.MatchString(problem.Message) {
			warn(nil, problem.File, problem.Line, problem.Fix, "%s", problem.Message)
		}
	}
	if slices.Contains(reservedByClaudeCode, guard.Name) {
		block(claude, skills.MainFile, doc.Fields.Get("name").Line, "Rename the guard",
			"Claude Code keeps the name %s for itself, and does not list the guard", guard.Name)
	}
	if nameThatIsNoText.MatchString(doc.Header) {
		block([]string{openCodeName}, skills.MainFile, doc.Fields.Get("name").Line, "Put it in quotes",
			"YAML does not read this name as text, so OpenCode does not list the guard")
	}
	before, _, hasHyphens := strings.Cut(doc.Header[len("---"):len(doc.Header)-len("---\n")], "---")
	if hasHyphens {
		block(claude, skills.MainFile, 1+strings.Count(before, "\n"), "Remove the hyphens",
			"Claude Code ends the front matter at these three hyphens")
	}
	for _, field := range doc.Fields.Fields() {
		value := strings.ToLower(strings.Trim(field.String(), "[]{} \n"))
		warnOfField := func(agents []string, effect string) {
			warn(agents, skills.MainFile, field.Line, "Remove it from the front matter", "with %s, %s",
				field.Key, effect)
		}
		blockField := func(agents []string, effect string) {
			block(agents, skills.MainFile, field.Line, "Remove it from the front matter",
				"with %s, %s", field.Key, effect)
		}
		key := field.Key
		switch {
		case value == "":
		case key == "disable-model-invocation" && slices.Contains([]string{"true", "yes", "on", "1"}, value):
			blockField(slices.Concat(claude, openClaw),
				"Claude Code and OpenClaw never list the guard, so the model cannot load it")
		case key == "paths" && value != "**":
			blockField(claude, "Claude Code does not list the guard until it has worked on a matching file")
		case key == "context" && value == "fork":
			blockField(claude, "Claude Code gives the guard to a subagent, and not to the model that does the task")
		case slices.Contains(fieldsThatNeedApproval, key):
			warnOfField(claude,
				"Claude Code needs the user's approval to load the guard, and skips it when nobody can give that")
		case key == "model" && value != "inherit":
			warnOfField(claude, "Claude Code switches to another model when it loads the guard")
		case key == "metadata" && openClawCondition.MatchString(value):
			warn(openClaw, skills.MainFile, field.Line, "Remove requires and os from metadata.openclaw",
				"OpenClaw does not list the guard on a machine that does not meet its requires or os")
		}
	}
	at := loadTimeCommand.FindStringIndex(doc.Body)
	if at != nil {
		warn(claude, skills.MainFile, doc.BodyLine+strings.Count(doc.Body[:at[0]+1], "\n"),
			"Describe the syntax in words, or move it to another file",
			"Claude Code takes this for a command to run on loading, "+
				"and does not load the guard if that fails or is not allowed")
	}
	if len(doc.Body) > maxBodyAfterCompaction {
		warn(claude, skills.MainFile, 0, "Move details into files that it links to",
			"Claude Code keeps only the first 5,000 tokens, about %d bytes, when it compacts its context",
			maxBodyAfterCompaction)
	}
	if len(main.Data) > maxListedBytes {
		block(openClaw, skills.MainFile, 0, "Move details into files that it links to",
			"over %d bytes, so OpenClaw does not list the guard", maxListedBytes)
	}
	for _, file := range guard.Files {
		lines := bytes.Split(file.Data, []byte("\n"))
		long := slices.IndexFunc(lines, func(line []byte) bool { return utf8.RuneCount(line) > maxReadLineLength })
		switch {
		case !isText(file):
		case file.Path == "agents/openai.yaml" && codexExplicitOnly.Match(file.Data):
			block([]string{codexName}, file.Path, 0, "Remove that setting",
				"allow_implicit_invocation is false, so Codex does not list the guard")
		case len(file.Data) > maxReadBytes || len(lines) > maxReadLines:
			warn(nil, file.Path, 0, "Split it", "over %d bytes or %d lines, so an agent's read may stop before the end",
				maxReadBytes, maxReadLines)
		case long >= 0 && file.Path != skills.MainFile:
			warn([]string{openCodeName, geminiName}, file.Path, long+1, "Break the line",
				"OpenCode and Gemini CLI cut a line after %d characters", maxReadLineLength)
		}
	}
	return found
}

// problems lists what in the guard, in the agent's settings or in other skills may keep
// the guard from the model.
func (s *site) problems() findings {
	return append(s.settingsProblems(), guardProblems(s.files, s.skillDir(s.name), s.agent.Name)...)
}

// settingsProblems are those of problems that lie outside the guard.
func (s *site) settingsProblems() findings {
	var found findings
	check := profiles[s.agent.Name].check
	if check != nil {
		found = check(s)
	}
	return append(found, s.hidingProblems()...)
}

func isText(file skills.File) bool {
	return utf8.Valid(file.Data) && !bytes.Contains(file.Data, []byte{0})
}
