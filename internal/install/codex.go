package install

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"guardsmith/internal/install/probe"
)

var codex = profile{
	adjustProject: codexProject, user: codexUser, check: checkCodex,
	program: "codex", variable: "GUARDSMITH_CODEX", prepare: prepareCodex,
	read: func(file string) probe.Call {
		return probe.Call{Tool: "exec_command", Argument: "cmd", Value: "cat '" + strings.ReplaceAll(file, "'", `'\''`) + "'"}
	},
}

// codexCap is how many bytes of a project's instruction files Codex passes on by default.
const codexCap = 32 << 10

func codexDir(l layout) string { return l.dirFrom("CODEX_HOME", "~/.codex") }

// codexInstructionFiles puts first the one file that Codex reads in a folder.
func codexInstructionFiles(dir string) []string {
	usual, override := filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "AGENTS.override.md")
	if info, err := os.Stat(override); err == nil && info.Size() > 0 {
		return []string{override, usual}
	}
	return []string{usual, override}
}

func codexUser(l *layout) error {
	l.base, l.instructionFiles = filepath.Join(l.home, filepath.Dir(sharedSkillDir)), codexInstructionFiles(codexDir(*l))
	return nil
}

func codexProject(l *layout) {
	l.instructionFiles = codexInstructionFiles(l.project)
	if repositoryOf(l.project) == "" {
		l.notes = []string{"outside a Git repository, Codex finds the guard only when it starts in " + l.project + "; --user works from any folder"}
	} else {
		l.startDirs = append(l.startDirs, l.subfolder())
	}
}

func checkCodex(s *site) (found findings) {
	file := filepath.Join(codexDir(s.layout), "config.toml")
	config := found.settings(file, toml.Unmarshal)
	for _, entry := range codexSkillEntries(config) {
		path := strings.TrimSuffix(expand(at[string](entry, "path"), s.home), "/SKILL.md")
		if entry["enabled"] == false && (entry["name"] == s.name || path == s.skillDir(s.name)) {
			found.add(file, "Remove the entry", "skills.config switches %s off, so Codex does not list it", s.name)
		}
	}
	if s.file != s.instructionFiles[0] {
		found.add(s.file, "Uninstall the guard and install it again", "Codex reads %s instead of this file, which holds the instruction", s.instructionFiles[0])
	}
	if limit := cmp.Or(at[int64](config, "project_doc_max_bytes"), codexCap); s.project != "" && s.block != nil && int64(s.block.end) > limit {
		found.add(s.file, "Move the instruction with its markers to the top, or raise project_doc_max_bytes", "Codex cuts this file after %d bytes, before the instruction ends", limit)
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
	scratch.Files(codexInstructionFiles(userDir)...)
	scratch.Skills(filepath.Join(userDir, "skills"), s.name)
	for _, dir := range append(upward(s.startDirs[0]), s.home) {
		scratch.Files(codexInstructionFiles(dir)...)
		scratch.Skills(filepath.Join(dir, sharedSkillDir), s.name)
		scratch.Skills(filepath.Join(dir, ".codex", "skills"), s.name)
	}

	file := filepath.Join(userDir, "config.toml")
	config, _ := readSettings(file, toml.Unmarshal) // checkCodex reports a file that cannot be read.
	copied := pick(config, "project_doc_max_bytes", "project_root_markers", "tool_output_token_limit", "skills.bundled", "skills.include_instructions")
	if copied["tool_output_token_limit"] == nil {
		copied["tool_output_token_limit"] = 10_000 // As for the models that Codex knows. Ours would get a quarter of that.
	}
	entries := []settings{}
	for _, entry := range codexSkillEntries(config) {
		if entry = pick(entry, "name", "path", "enabled"); entry["path"] != nil {
			entry["path"] = scratch.Path(expand(at[string](entry, "path"), s.home))
		}
		entries = append(entries, entry)
	}
	put(copied, entries, "skills", "config")
	maps.Copy(copied, settings{
		"model": "verify", "model_provider": "verify", "check_for_update_on_startup": false,
		"analytics": settings{"enabled": false}, "features": settings{"plugins": false, "remote_plugin": false, "apps": false},
		"model_providers": settings{"verify": settings{
			"name": "verify", "base_url": url + "/v1", "wire_api": "responses", "request_max_retries": 0, "stream_max_retries": 0,
		}},
	})
	data, _ := toml.Marshal(copied) // What the parser made encodes again.
	scratch.Write(file, data)
	return []string{"exec", "--skip-git-repo-check", probe.Prompt}, []string{"CODEX_HOME=" + scratch.Dir(userDir)}
}
