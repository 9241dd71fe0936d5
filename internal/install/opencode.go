package install

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/titanous/json5"

	"guardsmith/internal/install/probe"
)

var openCode = profile{
	adjustProject: openCodeProject, user: openCodeUser, check: checkOpenCode,
	precedence: openCodePrecedence, namesakeDepth: 3, otherSkillDirs: openCodeSkillDirs,
	program: "opencode", variable: "GUARDSMITH_OPENCODE", prepare: prepareOpenCode,
	load: func(name string) probe.Call { return probe.Call{Tool: "skill", Argument: "name", Value: name} },
	read: func(file string) probe.Call { return probe.Call{Tool: "read", Argument: "filePath", Value: file} },
}

func openCodeDir(l layout) string {
	return filepath.Join(l.dirFrom("XDG_CONFIG_HOME", "~/.config"), "opencode")
}

// openCodeNames are a project's instruction files. OpenCode reads all the files of the first
// name that it finds, in the project or above it.
var openCodeNames = []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}

// openCodeDirs returns the project, and the folders above it that OpenCode reads.
func openCodeDirs(l layout) []string {
	if repositoryOf(l.project) == "" {
		return upward(l.project)
	}
	return withinRepository(l.project)
}

func openCodeFiles(l layout) (files []string) {
	for _, name := range openCodeNames {
		files = append(files, pathsOf(openCodeDirs(l), name)...)
	}
	return files
}

func openCodePrecedence(l layout) []string {
	if l.home == "" || !exists(openCodeDir(l)) && len(openCodeSettings(l)) == 0 {
		return nil
	}
	return openCodeFiles(l)
}

// keepOpenCodeReading puts the instruction into file, if a new AGENTS.md would hide read.
func (l *layout) keepOpenCodeReading(read, file string) {
	if read != "" && file != l.instructionFiles[0] {
		l.preferFile(file)
		l.notes = []string{"the instruction is in " + file +
			", because a new AGENTS.md would stop OpenCode from reading " + read}
	}
}

// openCodeSkillDirs are read in a project's folders and in HOME.
var openCodeSkillDirs = []string{sharedSkillDir, ".claude/skills", ".opencode/skills", ".opencode/skill"}

func openCodeUserSkillDirs(l layout) []string {
	return append(pathsOf([]string{l.home}, openCodeSkillDirs...),
		pathsOf([]string{openCodeDir(l)}, "skills", "skill")...)
}

func openCodeUser(l *layout) error {
	l.base, l.peerSkillDirs = filepath.Join(l.home, filepath.Dir(sharedSkillDir)), openCodeUserSkillDirs(*l)
	l.instructionFiles = []string{filepath.Join(openCodeDir(*l), "AGENTS.md"),
		filepath.Join(l.home, ".claude", "CLAUDE.md")}
	read := l.firstOf(l.instructionFiles...)
	l.keepOpenCodeReading(read, read)
	return nil
}

func openCodeProject(l *layout) {
	l.peerSkillDirs = append(openCodeUserSkillDirs(*l), pathsOf(openCodeDirs(*l), openCodeSkillDirs...)...)
	l.instructionFiles = pathsOf([]string{l.project}, openCodeNames...)
	read := l.firstOf(openCodeFiles(*l)...)
	file := filepath.Join(l.project, filepath.Base(read))
	if file == l.hiding {
		l.hiding = "" // Files of one name do not hide each other.
	}
	l.keepOpenCodeReading(read, file)
	l.startDirs = append(l.startDirs, l.subfolder())
}

// openCodeSettings returns the settings files, the strongest first.
func openCodeSettings(l layout) (files []string) {
	for _, dir := range append(upward(l.startDirs[0]), openCodeDir(l)) {
		for _, name := range []string{"opencode.json", "opencode.jsonc"} {
			file := filepath.Join(dir, name)
			if exists(file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// openCodePath is the PATH on which OpenCode finds ripgrep, which it may have downloaded into its cache.
func (s *site) openCodePath() string {
	return s.path() + ":" + filepath.Join(s.dirFrom("XDG_CACHE_HOME", "~/.cache"), "opencode", "bin")
}

func checkOpenCode(s *site) (found findings) {
	hasRipgrep := func(dir string) bool { return exists(filepath.Join(dir, "rg")) }
	if !slices.ContainsFunc(filepath.SplitList(s.openCodePath()), hasRipgrep) {
		found.add("", "Install ripgrep",
			"OpenCode needs ripgrep to load a skill, and cannot download it offline or during verification")
	}
	for _, file := range openCodeSettings(s.layout) {
		all := found.settings(file, json5.Unmarshal)
		permission := at[any](all, "permission", "skill")
		verdict := cmp.Or(at[string](permission), at[string](permission, s.name), at[string](permission, "*"))
		if at[any](all, "tools", "skill") == false || verdict == "deny" {
			found.block(file, "Allow "+s.name+" under permission.skill",
				"these settings deny the guard, so OpenCode does not list it")
		}
		if verdict != "" {
			break
		}
	}
	return found
}

func prepareOpenCode(s *site, scratch *probe.Copy, url string) (args, env []string) {
	userDir := openCodeDir(s.layout)
	scratch.Files(filepath.Join(userDir, "AGENTS.md"), filepath.Join(s.home, ".claude", "CLAUDE.md"))
	scratch.Files(pathsOf(upward(s.startDirs[0]), openCodeNames...)...)
	projectSkillDirs := pathsOf(upward(s.startDirs[0]), openCodeSkillDirs...)
	for _, dir := range append(openCodeUserSkillDirs(s.layout), projectSkillDirs...) {
		scratch.Skills(dir, s.name)
	}
	for _, file := range openCodeSettings(s.layout) {
		all, _ := readSettings(file, json5.Unmarshal) // checkOpenCode reports a file that cannot be read.
		scratch.Write(file, asJSON(pick(all, "permission.*", "permission.skill", "permission.read",
			"permission.external_directory", "tools.skill", "tools.read")))
	}
	provider := settings{
		"npm":     "@ai-sdk/anthropic",
		"options": settings{"baseURL": url + "/v1", "apiKey": dummyKey},
		"models":  settings{"model": settings{}},
	}
	return []string{"run", "--pure", "--model", "verify/model", probe.Prompt}, []string{
		"PATH=" + s.openCodePath(), "XDG_CONFIG_HOME=" + scratch.Dir(filepath.Dir(userDir)),
		"OPENCODE_CONFIG_CONTENT=" + string(asJSON(settings{"provider": settings{"verify": provider}})),
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
	}
}
