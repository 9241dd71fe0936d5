package install

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/install/probe"
	trialrecord "guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/skills"
)

// dummyKey is the only credential that a verified agent has.
const dummyKey = "guardsmith-verify"

// Verification says whether an installed guard reaches the model.
type Verification struct {
	Guard    string `json:"guard"`
	Agent    string `json:"agent"`
	SkillDir string `json:"skill_dir"`
	// OK means that the instruction, the description and every text file arrived whole.
	OK bool `json:"ok"`
	// Started is false if the agent was not found, so that only the files were checked.
	Started bool `json:"agent_started"`
	// Files lists the files that arrived from every folder in which the agent was started.
	Files []string `json:"files"`
	// Problems hold what failed. The warnings among them are its likely causes.
	Problems []skills.Problem `json:"problems"`

	// explained says that the agent ran and left something out, so that the warnings may be why.
	explained bool
	// reached says that the agent asked the model, so that a failure is not one of starting it.
	reached bool
}

// Err returns nil for a verified guard, and otherwise the first failure with its likely causes.
func (v Verification) Err() error {
	first := slices.IndexFunc(v.Problems, func(p skills.Problem) bool { return !p.Warning })
	if first < 0 {
		return nil
	}
	message := v.Problems[first].String()
	fixes := []string{v.Problems[first].Fix}
	if v.explained {
		fixes = nil
		for _, cause := range v.Problems[:first] {
			message = message + ". Possible cause: " + cause.String()
			fixes = append(fixes, cause.Fix)
		}
	}
	return fault.Inputf("%s is not verified: %s", v.Guard, message).WithFix("%s", strings.Join(fixes, ". "))
}

// Verify is like the function Verify for what an install would leave, and changes none of the
// user's files. It returns an error if the agent shows that the install would not work.
func (p *Plan) Verify(ctx context.Context, starting func(agent string)) (Verification, error) {
	const skip = "If your agent differs from its copy, pass --no-verify"
	v, err := p.after.verify(ctx, nil, starting)
	switch {
	case ctx.Err() != nil:
		return v, ctx.Err()
	case err != nil:
		return v, fault.Inputf("nothing was changed, since %s could not be verified: %w", p.Guard, err).
			WithFix("Mend the cause, or pass --no-verify")
	case v.OK || !v.reached:
		return v, nil
	}
	return v, fault.Inputf("nothing was changed, since %w", v.Err()).WithFix("%s. %s", fault.FixOf(v.Err()), skip)
}

// Verify checks the named guard, or with "" the only one. It starts the user's agent in
// a copy of their folders, against a scripted model that loads the guard and reads
// each of its files. If expected is not nil, the installed guard must be that one.
// It calls starting before it starts the agent.
func Verify(
	ctx context.Context, target Target, guardName string, expected *skills.Bundle, starting func(agent string),
) (Verification, error) {
	s, err := findInstalled(target, guardName)
	if err != nil {
		return Verification{}, err
	}
	if s == nil {
		return Verification{}, fault.Inputf("found no installed %s there", cmp.Or(guardName, "guard")).
			WithFix("Run `guardsmith skill install`. `guardsmith skill status --check` checks a plugin or a copy")
	}
	return s.verify(ctx, s.changes(expected), starting)
}

// verify starts the agent, unless there are failures already.
func (s *site) verify(ctx context.Context, failures findings, starting func(agent string)) (Verification, error) {
	v := Verification{Guard: s.name, Agent: s.agent.Name, SkillDir: s.skillDir(s.name), Files: []string{}}
	causes := append(s.problems(), s.permissionProblem()...)

	profile := profiles[s.agent.Name]
	program, err := agent.Find(s.getenv, profile.variable, profile.program)
	switch {
	case len(failures) > 0:
	case profile.prepare == nil:
		failures.add("", "", "Guardsmith cannot start %s, so only the files were checked", s.agent.Title)
	case err != nil:
		failures.add("", "Put it on PATH or set "+profile.variable+", and run `guardsmith skill verify`",
			"%s was not found, so only the files were checked: %v", s.agent.Title, err)
	default:
		v.Started = true
		starting(s.agent.Title)
		if profile.binary != nil {
			program = profile.binary(program)
		}
		if profile.ignoredFiles != nil {
			s.ignored, err = profile.ignoredFiles(ctx, s, program)
			if err != nil {
				return v, err
			}
			causes = append(causes, s.ignored...)
		}
		for _, dir := range s.startDirs {
			scratch, err := probe.NewCopy()
			if err != nil {
				return v, err
			}
			defer scratch.Remove()
			seen, err := s.runAgent(ctx, scratch, program, dir)
			if err != nil {
				return v, err
			}
			v.reached = seen.Opening != ""
			v.Files, failures = s.compare(seen, scratch, program, dir)
			if len(failures) > 0 {
				v.explained = v.reached && len(causes) > 0
				break
			}
		}
	}
	if len(failures) == 0 && s.agent.Name == catalog.ClaudeCode && loadTimeCommand.MatchString(s.files.Body()) {
		failures.add(filepath.Join(s.skillDir(s.name), skills.MainFile), "Take the command out",
			"the guard loads only if its load-time command succeeds, and verification runs no command")
	}
	// The scripted model reads the right skill where a real one may not, and misses no file of the user's.
	if len(failures) == 0 {
		failures = s.hidingProblems()
		causes = slices.DeleteFunc(causes, func(cause skills.Problem) bool { return slices.Contains(failures, cause) })
	}
	for i := range failures {
		failures[i].Warning = false
		if v.explained {
			failures[i].Fix = "Mend what the warnings name"
		}
	}
	v.OK = len(failures) == 0
	v.Problems = append(causes.asWarnings(), failures...)
	return v, nil
}

// changes lists how the installed guard differs from what was installed, or from the expected one.
func (s *site) changes(expected *skills.Bundle) (found findings) {
	fix := "Run `" + s.installCommand("GUARD") + "` again"
	dir := s.skillDir(s.name)
	_, hasMain := s.files.File(skills.MainFile)
	switch {
	case !hasMain:
		found.block(dir, fix, "the guard's %s is missing, or its folder cannot be read", skills.MainFile)
	case expected != nil && filesHash(*expected) != s.filesHash:
		found.block(dir, "Install that guard; `guardsmith skill diff` shows what differs",
			"the installed guard is not the one that was named")
	case expected == nil && s.filesEdited():
		found.block(dir, fix+". To keep your edits, give it this folder",
			"files were changed, added or removed since the guard was installed")
	}
	switch {
	case s.block == nil:
		found.block(s.file, fix, "the instruction to load %s is missing", s.name)
	case s.instructionEdited():
		found.block(s.file, fix+". To keep your wording, set trial.instruction in the config",
			"the instruction was edited since it was installed")
	}
	return found
}

// filesToRead returns the text that must reach the model: the body of SKILL.md, and
// then the guard's other text files.
func (s *site) filesToRead() []skills.File {
	main := skills.File{Path: skills.MainFile, Data: []byte(trialrecord.FixedBody(s.files))}
	others := slices.DeleteFunc(slices.Clone(s.files.Files), func(f skills.File) bool {
		return f.Path == skills.MainFile || !isText(f)
	})
	return append([]skills.File{main}, others...)
}

// runAgent starts the agent in the copy of a folder, against a model that asks for each of filesToRead.
func (s *site) runAgent(ctx context.Context, scratch *probe.Copy, program, dir string) (probe.Seen, error) {
	profile := profiles[s.agent.Name]
	var calls []probe.Call
	for _, file := range s.filesToRead() {
		call := profile.read(scratch.Path(filepath.Join(s.loadedDir(), file.Path)))
		if file.Path == skills.MainFile && profile.load != nil {
			call = profile.load(s.name)
		}
		calls = append(calls, call)
	}
	for _, above := range upward(dir) {
		scratch.Repository(above)
	}
	return probe.Run(ctx, calls, func(url string) (probe.Command, error) {
		args, env := profile.prepare(s, scratch, url)
		s.copyPending(scratch)
		command := probe.Command{Args: append([]string{program}, args...), Dir: scratch.Dir(dir), Env: append([]string{
			"HOME=" + scratch.Dir(cmp.Or(s.home, "/home")), "TMPDIR=" + scratch.Dir("/guardsmith-tmp"),
			"PATH=" + s.path(), "LANG=C.UTF-8",
		}, env...)}
		return command, scratch.Err()
	})
}

// copyPending makes the changes of an install that is only planned, in the copy.
func (s *site) copyPending(scratch *probe.Copy) {
	if s.pending == nil {
		return
	}
	scratch.Replace(s.skillDir(s.name), s.files.WithOrigin(s.origin))
	for file, text := range s.pending.texts {
		if text == "" {
			scratch.Delete(file)
		} else {
			scratch.Write(file, []byte(text))
		}
	}
}

// compare returns the files that reached the model when the agent started in dir, and what did not.
func (s *site) compare(
	seen probe.Seen, scratch *probe.Copy, program, dir string,
) (arrived []string, failures findings) {
	arrived = []string{}
	where := "when " + s.agent.Title + " started in " + strings.Replace(dir, "/"+subfolderName, "'s subfolder", 1)
	quote := func(text string) string {
		return escape.Clip(foldSpace(strings.ReplaceAll(text, scratch.Path("/"), "")), 300)
	}
	if seen.Opening == "" {
		fix := "Check that it runs with an empty HOME, which a version manager's launcher may not, " +
			"or set " + profiles[s.agent.Name].variable + " to the program itself"
		failures.add(program, fix, "no request reached the model %s (%s)", where, quote(seen.Ending))
		return arrived, failures
	}
	instruction := strings.SplitAfter(s.block.in(s.text), "\n")
	if !holdsLines(seen.Opening, strings.Join(instruction[1:len(instruction)-2], "")) {
		failures.add(s.file, "Check the agent's settings for the instruction files that it reads",
			"the instruction did not reach the model %s", where)
	}
	listedByName := profiles[s.agent.Name].mayOmitDescriptions && listsName(seen.Opening, s.name)
	if !listedByName && !lists(seen.Opening, s.files.Description()) {
		failures.add(s.skillDir(s.name), "With many skills an agent shortens its list: remove some, "+
			"or raise its limit (in Claude Code, SLASH_COMMAND_TOOL_CHAR_BUDGET)",
			"the guard was not listed with its description %s", where)
	}
	for i, file := range s.filesToRead() {
		path := filepath.Join(s.skillDir(s.name), file.Path)
		switch {
		case i >= len(seen.Results):
			failures.add(path, "Check that the agent can use its tools",
				"the agent stopped before it read this file, %s (%s)", where, quote(seen.Ending))
			return arrived, failures
		case holdsLines(seen.Results[i], string(file.Data)),
			i == 0 && holdsLines(seen.AfterFirstCall, string(file.Data)):
			arrived = append(arrived, file.Path)
		default:
			failures.add(path, "Mend what the agent's answer names",
				"this file did not reach the model whole %s. The agent answered: %s", where, quote(seen.Results[i]))
		}
	}
	return arrived, failures
}

// path is the agent's PATH, on which the Node that GUARDSMITH_NODE names comes first.
func (s *site) path() string {
	node := s.getenv("GUARDSMITH_NODE")
	if node != "" {
		return filepath.Dir(expand(node, s.home)) + ":" + s.getenv("PATH")
	}
	return s.getenv("PATH")
}

// holdsLines reports whether every line of a file is in what the model saw, in order.
// It goes by lines because file tools number them.
func holdsLines(seen, file string) bool {
	for line := range strings.Lines(file) {
		var found bool
		_, seen, found = strings.Cut(seen, strings.TrimSpace(line))
		if !found {
			return false
		}
	}
	return true
}

// lists reports whether a request holds a description, which a list of skills may fold
// and escape. Its first 1,000 characters count, since agents cut it soon after.
func lists(request, description string) bool {
	description = foldSpace(fmt.Sprintf("%.1000s", description))
	return strings.Contains(foldSpace(request), description) ||
		strings.Contains(foldSpace(html.UnescapeString(request)), description)
}

// listsName reports whether a request has an entry for a skill in Codex's list.
func listsName(request, name string) bool {
	return regexp.MustCompile(`(?m)^- ` + regexp.QuoteMeta(name) + `:? +\(file: `).MatchString(request)
}

func foldSpace(text string) string { return strings.Join(strings.Fields(text), " ") }

// pathsIn returns paths with the absolute ones leading into the copy.
func pathsIn(scratch *probe.Copy, paths []string) []string {
	moved := []string{}
	for _, path := range paths {
		if filepath.IsAbs(path) {
			path = scratch.Path(path)
		}
		moved = append(moved, path)
	}
	return moved
}
