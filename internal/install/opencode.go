package install

import (
	"path/filepath"
	"slices"

	"github.com/titanous/json5"

	"guardsmith/internal/install/probe"
)

var openCode = profile{
	adjustProject: openCodeProject, user: openCodeUser, check: checkOpenCode,
	program: "opencode", variable: "GUARDSMITH_OPENCODE", prepare: prepareOpenCode,
	load: func(name string) probe.Call { return probe.Call{Tool: "skill", Argument: "name", Value: name} },
	read: func(file string) probe.Call { return probe.Call{Tool: "read", Argument: "filePath", Value: file} },
}

func openCodeDir(l layout) string {
	return filepath.Join(l.dirFrom("XDG_CONFIG_HOME", "~/.config"), "opencode")
}

// useOpenCodeFiles chooses the file for the instruction. OpenCode reads Claude Code's
// file only while it has no AGENTS.md, so creating one would hide the user's own text.
func (l *layout) useOpenCodeFiles(own, claudeCodes string) {
	l.instructionFiles = []string{own, claudeCodes}
	if !exists(own) && exists(claudeCodes) {
		l.instructionFiles = []string{claudeCodes, own}
		l.notes = []string{"the instruction is in " + claudeCodes + ", because a new AGENTS.md would stop OpenCode from reading that file"}
	}
}

func openCodeUser(l *layout) error {
	l.base = filepath.Join(l.home, filepath.Dir(sharedSkillDir))
	l.useOpenCodeFiles(filepath.Join(openCodeDir(*l), "AGENTS.md"), filepath.Join(l.home, ".claude", "CLAUDE.md"))
	return nil
}

func openCodeProject(l *layout) {
	l.useOpenCodeFiles(l.instructionFiles[0], filepath.Join(l.project, "CLAUDE.md"))
	l.startDirs = append(l.startDirs, l.subfolder())
}

func openCodeSettings(l layout) (files []string) {
	for _, dir := range append(upward(l.startDirs[0]), openCodeDir(l)) {
		for _, name := range []string{"opencode.json", "opencode.jsonc"} {
			if file := filepath.Join(dir, name); exists(file) {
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
	if !slices.ContainsFunc(filepath.SplitList(s.openCodePath()), func(dir string) bool { return exists(filepath.Join(dir, "rg")) }) {
		found.add("", "Install ripgrep", "OpenCode needs ripgrep to load a skill, and cannot download it offline or during verification")
	}
	for _, file := range openCodeSettings(s.layout) {
		all := found.settings(file, json5.Unmarshal)
		permission := at[any](all, "permission", "skill")
		rules := at[settings](permission)
		if at[any](all, "tools", "skill") == false || permission == "deny" || rules[s.name] == "deny" || rules[s.name] == nil && rules["*"] == "deny" {
			found.add(file, "Allow "+s.name+" under permission.skill", "these settings deny the guard, so OpenCode does not list it")
		}
	}
	return found
}

func prepareOpenCode(s *site, scratch *probe.Copy, url string) (args, env []string) {
	userDir := openCodeDir(s.layout)
	scratch.Files(filepath.Join(userDir, "AGENTS.md"), filepath.Join(s.home, ".claude", "CLAUDE.md"))
	scratch.Skills(filepath.Join(userDir, "skills"), s.name)
	for _, dir := range append(upward(s.startDirs[0]), s.home) {
		scratch.Files(filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "CLAUDE.md"))
		for _, skillDir := range []string{sharedSkillDir, ".claude/skills", ".opencode/skills"} {
			scratch.Skills(filepath.Join(dir, skillDir), s.name)
		}
	}
	for _, file := range openCodeSettings(s.layout) {
		all, _ := readSettings(file, json5.Unmarshal) // checkOpenCode reports a file that cannot be read.
		scratch.Write(file, asJSON(pick(all, "permission.*", "permission.skill", "permission.read", "permission.external_directory", "tools.skill", "tools.read")))
	}
	provider := settings{"npm": "@ai-sdk/anthropic", "options": settings{"baseURL": url + "/v1", "apiKey": dummyKey}, "models": settings{"model": settings{}}}
	return []string{"run", "--pure", "--model", "verify/model", probe.Prompt}, []string{
		"PATH=" + s.openCodePath(), "XDG_CONFIG_HOME=" + scratch.Dir(filepath.Dir(userDir)),
		"OPENCODE_CONFIG_CONTENT=" + string(asJSON(settings{"provider": settings{"verify": provider}})),
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
	}
}
