package install

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"guardsmith/internal/escape"
	"guardsmith/internal/install/probe"
)

var codex = profile{
	adjustProject: codexProject, user: codexUser, check: checkCodex,
	precedence: codexPrecedence, namesakeDepth: 3, mayOmitDescriptions: true,
	otherSkillDirs: []string{".codex/skills"},
	program:        "codex", variable: "GUARDSMITH_CODEX", prepare: prepareCodex,
	read: func(file string) probe.Call {
		return probe.Call{Tool: "exec_command", Argument: "cmd", Value: "cat " + escape.Shell(file)}
	},
}

// codexCap is how many bytes of a project's instruction files Codex passes on by default.
const codexCap = 32 << 10

func codexDir(l layout) string { return l.dirFrom("CODEX_HOME", "~/.codex") }

const (
	codexFile, codexOverride = "AGENTS.md", "AGENTS.override.md"
	// codexFallbacks names the files that Codex reads in a project's folder that has neither of those.
	codexFallbacks = "project_doc_fallback_filenames"
)

// codexConfigFiles returns the system's and the user's config, and then the project's. A later
// one overrides an earlier one.
func codexConfigFiles(l layout) (own, project []string) {
	own = []string{"/etc/codex/config.toml", filepath.Join(codexDir(l), "config.toml")}
	for _, dir := range slices.Backward(withinRepository(l.startDirs[0])) {
		file := filepath.Join(dir, ".codex", "config.toml")
		if file != own[1] {
			project = append(project, file)
		}
	}
	return own, project
}

// codexDocSettings returns the settings that decide what Codex reads of a project's instructions.
func codexDocSettings(files []string) settings {
	merged := settings{}
	for _, file := range files {
		all, _ := readSettings(file, toml.Unmarshal) // checkCodex reports a file that cannot be read.
		maps.Copy(merged, pick(all, codexFallbacks, "project_doc_max_bytes"))
	}
	return merged
}

// codexConfigInForce leaves out the project's files until the user has told Codex to trust it.
func codexConfigInForce(l layout) []string {
	own, project := codexConfigFiles(l)
	user, _ := readSettings(own[1], toml.Unmarshal) // checkCodex reports a file that cannot be read.
	for _, dir := range withinRepository(l.startDirs[0]) {
		resolved, _ := filepath.EvalSymlinks(dir)
		level := func(dir string) string { return at[string](user, "projects", dir, "trust_level") }
		switch cmp.Or(level(dir), level(resolved)) {
		case "trusted":
			return append(own, project...)
		case "untrusted":
			return own
		}
	}
	return own
}

// codexNames lists the names of a project's instruction files under some config files, the strongest first.
func codexNames(configFiles []string) []string {
	names := []string{codexOverride, codexFile}
	for _, name := range stringsAt(codexDocSettings(configFiles), codexFallbacks) {
		name = strings.TrimSpace(name)
		if filepath.IsLocal(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func codexPrecedence(l layout) []string {
	return pathsOf([]string{l.project}, codexNames(codexConfigInForce(l))...)
}

func codexUserSkillDirs(l layout) []string {
	return []string{filepath.Join(l.home, sharedSkillDir), filepath.Join(codexDir(l), "skills"), "/etc/codex/skills"}
}

func codexUser(l *layout) error {
	l.base, l.peerSkillDirs = filepath.Join(l.home, filepath.Dir(sharedSkillDir)), codexUserSkillDirs(*l)
	l.instructionFiles = pathsOf([]string{codexDir(*l)}, codexFile, codexOverride)
	info, err := os.Stat(l.instructionFiles[1])
	if err == nil && info.Size() > 0 {
		slices.Reverse(l.instructionFiles)
	}
	return nil
}

func codexProject(l *layout) {
	l.peerSkillDirs = append(codexUserSkillDirs(*l),
		pathsOf(withinRepository(l.project), sharedSkillDir, ".codex/skills")...)
	l.instructionFiles = pathsOf([]string{l.project}, codexFile, codexOverride)
	read := l.firstOf(codexPrecedence(*l)...)
	if read != "" {
		if !slices.Contains(l.instructionFiles, read) {
			l.notes = []string{"the instruction is in " + read +
				", because a new AGENTS.md would stop Codex from reading that file"}
		}
		l.preferFile(read)
	}
	if repositoryOf(l.project) == "" {
		l.notes = append(l.notes,
			"outside a Git repository, Codex finds the guard only when it starts in "+l.project+
				"; --user works from any folder")
	} else {
		l.startDirs = append(l.startDirs, l.subfolder())
	}
}

func checkCodex(s *site) (found findings) {
	file := filepath.Join(codexDir(s.layout), "config.toml")
	config := found.requiredSettings(file, toml.Unmarshal)
	for _, entry := range codexSkillEntries(config) {
		path := strings.TrimSuffix(expand(at[string](entry, "path"), s.home), "/SKILL.md")
		if entry["enabled"] == false && (entry["name"] == s.name || s.isOwnFolder(path)) {
			found.block(file, "Remove the entry", "skills.config switches %s off, so Codex does not list it", s.name)
		}
	}
	if at[any](config, "skills", "include_instructions") == false {
		found.block(file, "Remove that setting", "skills.include_instructions is false, so Codex lists no skill")
	}
	if s.project == "" {
		return found
	}
	own, project := codexConfigFiles(s.layout)
	for _, file := range project {
		found.requiredSettings(file, toml.Unmarshal)
	}
	onceTrusted := pathsOf([]string{s.project}, codexNames(append(own, project...))...)
	read := slices.IndexFunc(onceTrusted, exists)
	if read >= 0 && !exists(s.file) {
		found.block(s.file, "Start Codex in the project and trust it, and install then",
			"this new file would stop Codex from reading %s, which the project's config names", onceTrusted[read])
	}
	limit, isSet := codexDocSettings(codexConfigInForce(s.layout))["project_doc_max_bytes"].(int64)
	if !isSet {
		limit = codexCap
	}
	if s.block != nil && int64(s.block.end) > limit {
		found.block(s.file, "Shorten the file, or raise project_doc_max_bytes",
			"Codex cuts this file after %d bytes, before the instruction ends", limit)
	}
	return found
}

// codexSkillEntries returns skills.config, which TOML can write in two ways.
func codexSkillEntries(config settings) []settings {
	entries := at[[]settings](config, "skills", "config")
	for _, entry := range at[[]any](config, "skills", "config") {
		entries = append(entries, at[settings](entry))
	}
	return entries
}

func prepareCodex(s *site, scratch *probe.Copy, url string) (args, env []string) {
	userDir := codexDir(s.layout)
	configFiles := codexConfigInForce(s.layout)
	scratch.Files(pathsOf([]string{userDir}, codexFile, codexOverride)...)
	scratch.Skills(filepath.Join(userDir, "skills"), s.name)
	for _, dir := range append(upward(s.startDirs[0]), s.home) {
		scratch.Files(pathsOf([]string{dir}, codexNames(configFiles)...)...)
		scratch.Skills(filepath.Join(dir, sharedSkillDir), s.name)
		scratch.Skills(filepath.Join(dir, ".codex", "skills"), s.name)
	}

	file := filepath.Join(userDir, "config.toml")
	config, _ := readSettings(file, toml.Unmarshal) // checkCodex reports a file that cannot be read.
	copied := pick(config, "project_root_markers", "tool_output_token_limit", "skills.bundled",
		"skills.include_instructions")
	maps.Copy(copied, codexDocSettings(configFiles))
	if copied["tool_output_token_limit"] == nil {
		// As for the models that Codex knows. Ours would get a quarter of that.
		copied["tool_output_token_limit"] = 10_000
	}
	entries := []settings{}
	for _, entry := range codexSkillEntries(config) {
		entry = pick(entry, "name", "path", "enabled")
		if entry["path"] != nil {
			entry["path"] = scratch.Path(expand(at[string](entry, "path"), s.home))
		}
		entries = append(entries, entry)
	}
	put(copied, entries, "skills", "config")
	maps.Copy(copied, settings{
		"model": "verify", "model_provider": "verify", "check_for_update_on_startup": false,
		"analytics": settings{"enabled": false},
		"features":  settings{"plugins": false, "remote_plugin": false, "apps": false},
		"model_providers": settings{"verify": settings{
			"name": "verify", "base_url": url + "/v1", "wire_api": "responses",
			"request_max_retries": 0, "stream_max_retries": 0,
		}},
	})
	data, _ := toml.Marshal(copied) // What the parser made encodes again.
	scratch.Write(file, data)
	return []string{"exec", "--skip-git-repo-check", probe.Prompt}, []string{"CODEX_HOME=" + scratch.Dir(userDir)}
}
