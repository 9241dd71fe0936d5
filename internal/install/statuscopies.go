package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/output/files"
	"guardsmith/skills"
)

// Another tool, such as `npx skills add` or cp, leaves no record of what it installed. Its copy of a guard is
// judged by the origin that the folder carries.

// guardFolder is a skill's folder, which may be a guard's.
type guardFolder struct {
	dir     string
	isGuard bool
	// guard has only its name if the folder cannot be loaded.
	guard skills.Bundle
	// origin is as it was written, and the zero value if nothing is known.
	origin skills.Origin
	// loadErr is about the guard, and originErr about its origin.
	loadErr, originErr error
}

// readFolder loads only what may be a guard, since users have many skills, and some are large.
func (q query) readFolder(dir string) guardFolder {
	f := guardFolder{dir: dir, guard: skills.Bundle{Name: declaredName(dir)}}
	f.isGuard = exists(filepath.Join(dir, skills.OriginFile)) || q.knowsName(f.guard.Name) ||
		q.knowsName(filepath.Base(dir))
	if !f.isGuard {
		return f
	}
	guard, err := skills.Load(dir)
	if f.loadErr = err; err != nil {
		f.origin, f.originErr = skills.ReadOrigin(dir)
		return f
	}
	f.guard = guard
	f.origin, f.originErr = files.FindOrigin(q.Workspace, dir, guard.Hash())
	if f.origin.Guard == "" && q.Expected != nil && q.Expected.Hash() == guard.Hash() {
		f.origin.Guard = guard.Hash()
	}
	return f
}

// status returns all but the state of the instruction. The fix is for missing or edited files.
func (f guardFolder) status(l layout, fix string) (s Status, problems findings) {
	s = Status{Guard: f.guard.Name, Agent: l.agent.Name, Project: l.project, SkillDir: f.dir, Files: Unchanged}
	s.setOrigin(f)
	switch {
	case !exists(filepath.Join(f.dir, skills.MainFile)):
		s.Files = Missing
		problems.block(f.dir, fix, "the guard's %s is missing", skills.MainFile)
	case f.loadErr != nil:
		s.Files = Edited
		problems.block(f.dir, fix, "the guard cannot be loaded: %v", f.loadErr)
	case f.originErr != nil:
		s.Files = Unknown
		problems.fail(f.originErr)
	case f.origin.Guard == "":
		s.Files = Unknown
		problems.block(f.dir, fix, "the folder has no %s, and is no known guard, so it may have been edited",
			skills.OriginFile)
	case f.origin.Guard != s.Hash:
		s.Files = Edited
		problems.block(f.dir, fix, "files were changed, added or removed since the guard was written")
	}
	return s, append(problems, guardProblems(f.guard, f.dir, l.agent.Name)...)
}

// instructionFilesRead returns the files whose text reaches the model wherever a layout's guards do.
func (l layout) instructionFilesRead() []string {
	read := slices.Concat(l.instructionFiles[:1], l.alsoRead, l.usersFiles)
	if l.project != "" && l.agent.Name != catalog.OpenClaw { // Its user's file is one workspace's.
		user, err := Target{Agent: l.agent.Name, User: true, Getenv: l.getenv}.layout()
		if err == nil {
			read = append(read, user.instructionFilesRead()...)
		}
	}
	return read
}

var markdownComment = regexp.MustCompile(`(?ms)^ {0,3}<!--.*?-->`)

// uncommented is a text to compare, without the comments that an agent may keep from its model.
func uncommented(text string) string { return foldSpace(markdownComment.ReplaceAllString(text, "")) }

// findInstruction looks in the agent's instruction files for the guard's text, with or without markers.
func (f guardFolder) findInstruction(s *Status, l layout, fix string) (problems findings) {
	texts := []string{f.origin.Instruction}
	if f.origin.Instruction == "" {
		texts = []string{skills.Instruction(namePlaceholder), skills.FirstInstruction(namePlaceholder)}
	}
	name := s.Guard
	if pluginName, _, _ := strings.Cut(s.Plugin, "@"); pluginName != "" && pluginFormats[s.Agent].prefixesSkills {
		name = pluginName + ":" + name
	}
	s.InstructionFile, s.Instruction = l.instructionFiles[0], Missing
	for _, file := range l.instructionFilesRead() {
		text, _ := readUserText(file) // What cannot be read holds no instruction.
		isThere := func(want string) bool { return strings.Contains(uncommented(text), uncommented(named(want, name))) }
		if slices.ContainsFunc(texts, isThere) {
			s.InstructionFile, s.Instruction = file, Unchanged
			return nil
		}
		if begin, _ := skills.InstructionMarkers(s.Guard); strings.Contains(text, begin) && s.Plugin == "" {
			s.InstructionFile, s.Instruction = file, Edited
		}
	}
	if s.Instruction == Edited {
		problems.block(s.InstructionFile, fix, "the instruction is not the one that goes with the guard")
	} else {
		problems.block(s.InstructionFile, fix, "the instruction to load %s is missing", name)
	}
	return problems
}

// skillDirs returns the folders of skills that the agent reads in a layout's scope, its usual one first.
func (l layout) skillDirs() []string {
	dirs := []string{filepath.Join(l.base, "skills")}
	profile := profiles[l.agent.Name]
	if l.project != "" {
		return append(dirs, pathsOf([]string{l.project}, profile.otherSkillDirs...)...)
	}
	return slices.Concat(dirs, l.peerSkillDirs, pathsOf([]string{l.home}, profile.otherSkillDirs...))
}

// foldersIn returns a folder's folders and links, but for hidden ones.
func foldersIn(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir) // Most such folders do not exist.
	for _, entry := range entries {
		if !entry.Type().IsRegular() && entry.Name()[0] != '.' {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}

// copies returns the guards in an agent's folders of skills, whoever put them there.
func (q query) copies(l layout) (guards []Status) {
	dirs := l.skillDirs()
	if l.agent.Name == catalog.OpenClaw {
		_, state, _ := openClawPaths(l)
		switch {
		case l.project == "":
			dirs = append(dirs, l.overridingSkillDirs...)
		case q.Agent == "" && !exists(state) && !exists(filepath.Join(l.project, "skills-lock.json")):
			return nil // Many a project keeps the sources of its skills in skills/.
		}
	}
	for _, skillsDir := range dirs {
		for _, dir := range foldersIn(skillsDir) {
			folder := q.readFolder(dir)
			if folder.isGuard && !exists(filepath.Join(dir, packageFile)) {
				s := folder.asCopy(l)
				s.isUsualPlace = skillsDir == dirs[0]
				guards = append(guards, s)
			}
		}
	}
	return guards
}

func (f guardFolder) asCopy(l layout) Status {
	s, problems := f.status(l, "Copy the guard again, or run `"+l.installCommand("GUARD")+"`")
	fix := "Run `" + l.installCommand(escape.Shell(f.dir)) + "`"
	if filepath.Base(f.dir) != s.Guard {
		fix = "Rename the folder to " + s.Guard + ", and check again"
		problems.block(f.dir, fix, "the folder does not have the guard's name, by which the instruction calls it")
	}
	problems = append(problems, f.findInstruction(&s, l, fix)...)
	if check := profiles[l.agent.Name].check; check != nil {
		asSite := &site{layout: l, name: s.Guard, files: f.guard, instructionFile: instructionFile{file: s.InstructionFile}}
		problems = append(problems, check(asSite)...)
	}
	return s.with(problems)
}

// installCommand returns the command that installs a guard in this layout.
func (l layout) installCommand(guard string) string {
	scope := "--user"
	if l.project != "" {
		scope = "--project " + escape.Shell(l.project)
	}
	return "guardsmith skill install " + guard + " --agent " + l.agent.Name + " " + scope
}
