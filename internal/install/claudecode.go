package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/install/probe"
	"guardsmith/internal/trial/agent/claudecode"
	"guardsmith/skills"
)

var claudeCode = profile{
	adjustProject: claudeCodeProject, user: claudeCodeUser, check: checkClaudeCode,
	program: "claude", variable: "GUARDSMITH_CLAUDE",
	binary: claudecode.Native, ignoredFiles: askClaudeDoctor, prepare: prepareClaudeCode,
	load: func(name string) probe.Call { return probe.Call{Tool: "Skill", Argument: "skill", Value: name} },
	read: func(file string) probe.Call { return probe.Call{Tool: "Read", Argument: "file_path", Value: file} },
}

func claudeCodeDir(l layout) string { return l.dirFrom("CLAUDE_CONFIG_DIR", "~/.claude") }

func claudeCodeUser(l *layout) error {
	l.base = claudeCodeDir(*l)
	l.instructionFiles = []string{filepath.Join(l.base, l.agent.InstructionFile)}
	l.permissionFiles = []string{filepath.Join(l.base, "settings.json")}
	l.startDirs = append(l.startDirs, l.subfolder())
	return nil
}

func claudeCodeProject(l *layout) {
	l.startDirs = append(l.startDirs, l.subfolder())

	// From a subfolder Claude Code reads only two settings files: the user's, and the
	// local one at the top of a Git repository.
	l.permissionFiles = []string{filepath.Join(l.base, "settings.local.json")}
	if l.home != "" {
		l.overridingSkillDirs = []string{filepath.Join(claudeCodeDir(*l), "skills")}
		l.permissionFiles = append(l.permissionFiles, filepath.Join(claudeCodeDir(*l), "settings.json"))
		git, err := os.Stat(filepath.Join(l.project, ".git"))
		if err != nil || !git.IsDir() || l.project == l.home {
			slices.Reverse(l.permissionFiles)
		}
	}

	// It reads an AGENTS.md, in or above the project, only while there is no CLAUDE.md.
	usual := l.instructionFiles[0]
	rule := filepath.Join(l.base, "rules", "guardsmith.md")
	l.instructionFiles = append(l.instructionFiles, rule)
	fallbacks := pathsOf(upward(l.project), "AGENTS.md", filepath.Join(".claude", "AGENTS.md"))
	read := l.firstOf(append([]string{usual}, fallbacks...)...)
	if read != "" && read != usual {
		l.preferFile(rule)
		l.notes = []string{
			"the instruction is a rule file, because a new CLAUDE.md would stop Claude Code from reading " + read,
		}
	}
	l.alsoRead = []string{rule}
	l.usersFiles = []string{read, filepath.Join(l.base, "CLAUDE.md"), filepath.Join(l.project, "CLAUDE.local.md")}
}

// claudeCodeSettings returns the settings files that apply in the first start folder.
// A later one overrides an earlier one.
func claudeCodeSettings(l layout) (files []string) {
	dir := l.startDirs[0]
	candidates := []string{
		filepath.Join(claudeCodeDir(l), "settings.json"), filepath.Join(dir, ".claude", "settings.json"),
		filepath.Join(dir, ".claude", "settings.local.json"),
	}
	top := repositoryOf(dir)
	if top != "" {
		candidates = append(candidates, filepath.Join(top, ".claude", "settings.local.json"))
	}
	for _, file := range candidates {
		// An install may be about to make the file for its rule.
		if (exists(file) || file == l.permissionFiles[0]) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

var (
	// claudeCodeSwitches are the variables that stop it from loading CLAUDE.md or listing skills.
	claudeCodeSwitches = []string{
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_DISABLE_ATTACHMENTS", "CLAUDE_CODE_SIMPLE",
		"CLAUDE_CODE_SAFE_MODE",
	}
	// claudeCodeVariables are all that bear on what reaches the model of a guard.
	claudeCodeVariables = append([]string{
		"SLASH_COMMAND_TOOL_CHAR_BUDGET", "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS",
		"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "ANTHROPIC_MODEL",
	}, claudeCodeSwitches...)
	// guardRule matches the permission rules for the two tools that load a guard.
	guardRule = regexp.MustCompile(`^(Read|Skill|\*)(?:\((.*)\))?$`)
)

func isSwitchedOn(value string) bool { return !slices.Contains([]string{"", "0", "false"}, value) }

func checkClaudeCode(s *site) (found findings) {
	checkSwitches := func(file string, getenv func(string) string) {
		for _, name := range claudeCodeSwitches {
			if isSwitchedOn(getenv(name)) {
				found.block(file, "Unset it",
					"%s is set, so Claude Code leaves out the instruction or its list of skills", name)
			}
		}
	}
	checkSwitches("", s.getenv)
	var override, overrideFile string
	for _, file := range claudeCodeSettings(s.layout) {
		all := found.settings(file, json.Unmarshal)
		value := at[string](all, "skillOverrides", s.name)
		if value != "" {
			override, overrideFile = value, file
		}
		checkSwitches(file, func(name string) string { return at[string](all, "env", name) })
		for _, list := range []string{"deny", "ask"} {
			report := found.block
			if list == "ask" {
				report = found.add
			}
			for _, rule := range stringsAt(all, "permissions", list) {
				if s.isCoveredBy(rule) {
					report(file, "Remove or narrow the rule",
						"the rule %s in permissions.%s covers the guard, and beats any rule that allows it", rule, list)
				}
			}
		}
		if at[bool](all, "permissions", "blockReadsOutsideWorkingDirectories") && len(s.files.Files) > 1 &&
			!slices.Contains(stringsAt(all, "permissions", "additionalDirectories"), s.skillDir(s.name)) {
			found.block(file, "Add "+s.skillDir(s.name)+" to permissions.additionalDirectories",
				"permissions.blockReadsOutsideWorkingDirectories keeps Claude Code from reading the guard's files")
		}
		for _, pattern := range stringsAt(all, "claudeMdExcludes") {
			if matchesGlob(pattern, s.file) {
				found.block(file, "Remove or narrow the pattern",
					"%q in claudeMdExcludes leaves out %s, which holds the instruction", pattern, s.file)
			}
		}
	}
	if override != "" && override != "on" {
		found.block(overrideFile, "Remove the entry",
			"skillOverrides sets %s to %q, so Claude Code does not list it with its description", s.name, override)
	}
	return found
}

// isCoveredBy reports whether a permission rule applies to loading the guard or to reading its files.
func (s *site) isCoveredBy(rule string) bool {
	match := guardRule.FindStringSubmatch(rule)
	if match == nil {
		return false
	}
	tool, pattern := match[1], match[2]
	switch {
	case tool != "Read":
		return pattern == "" || matchesGlob(strings.NewReplacer(" *", "", ":*", "*").Replace(pattern), s.name)
	case pattern == "":
		pattern = "**"
	case strings.HasPrefix(pattern, "//"):
		pattern = pattern[1:]
	case strings.HasPrefix(pattern, "~/"):
		pattern = s.home + pattern[1:]
	default:
		pattern = filepath.Join(s.startDirs[0], pattern)
	}
	return slices.ContainsFunc(s.files.Files, func(file skills.File) bool {
		return file.Path != skills.MainFile && matchesGlob(pattern, filepath.Join(s.skillDir(s.name), file.Path))
	})
}

// matchesGlob knows * for any part of a name, and ** for any part of a path.
func matchesGlob(pattern, path string) bool {
	expression := strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`).Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+expression+"$", path)
	return matched
}

func prepareClaudeCode(s *site, scratch *probe.Copy, url string) (args, env []string) {
	userDir := claudeCodeDir(s.layout)
	dirs := []string{userDir}
	for _, dir := range upward(s.startDirs[0]) {
		scratch.Files(filepath.Join(dir, "CLAUDE.md"), filepath.Join(dir, "CLAUDE.local.md"),
			filepath.Join(dir, "AGENTS.md"))
		dirs = append(dirs, filepath.Join(dir, ".claude"))
	}
	for _, dir := range dirs {
		scratch.Files(filepath.Join(dir, "CLAUDE.md"), filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "rules"),
			filepath.Join(dir, "commands"))
		scratch.Skills(filepath.Join(dir, "skills"), s.name)
	}
	for _, file := range claudeCodeSettings(s.layout) {
		ignored := slices.ContainsFunc(s.ignored, func(p skills.Problem) bool { return p.File == file })
		// Claude Code also ignores a file that it cannot read, and checkClaudeCode reports it.
		all, err := readSettings(file, json.Unmarshal)
		if err == nil && !ignored {
			put(all, append(at[[]any](all, "permissions", "allow"), s.pendingRules(file)...), "permissions", "allow")
			scratch.Write(file, asJSON(copyClaudeCodeSettings(all, scratch)))
		}
	}
	env = []string{
		"CLAUDE_CONFIG_DIR=" + scratch.Dir(userDir), "ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + dummyKey,
		// An organisation's managed settings still apply, but may not choose the endpoint.
		"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
	}
	for _, name := range claudeCodeVariables {
		value := s.getenv(name)
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	// The guard's own hooks and load-time commands must not run either.
	return []string{
		"--settings", `{"disableAllHooks":true,"disableSkillShellExecution":true}`, "--strict-mcp-config", "-p",
		probe.Prompt,
	}, env
}

// copyClaudeCodeSettings keeps the settings that bear on a guard, with their absolute paths leading into the copy.
func copyClaudeCodeSettings(all settings, scratch *probe.Copy) settings {
	paths := []string{
		"model", "skillOverrides", "skillListingBudgetFraction", "skillListingMaxDescChars", "disableBundledSkills",
		"permissions.blockReadsOutsideWorkingDirectories",
	}
	for _, name := range claudeCodeVariables {
		paths = append(paths, "env."+name)
	}
	copied := pick(all, paths...)
	for _, list := range []string{"allow", "ask", "deny"} {
		rules := []string{}
		for _, rule := range stringsAt(all, "permissions", list) {
			if guardRule.MatchString(rule) {
				rules = append(rules,
					strings.Replace(rule, "Read(//", "Read(/"+globEscaper.Replace(scratch.Path("/"))+"/", 1))
			}
		}
		put(copied, rules, "permissions", list)
	}
	for _, keys := range [][]string{{"claudeMdExcludes"}, {"permissions", "additionalDirectories"}} {
		put(copied, pathsIn(scratch, stringsAt(all, keys...)), keys...)
	}
	return copied
}
