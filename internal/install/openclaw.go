package install

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/titanous/json5"

	"guardsmith/internal/fault"
	"guardsmith/internal/install/probe"
)

var openClaw = profile{
	user: openClawUser, check: checkOpenClaw, namesakeDepth: 1, otherSkillDirs: []string{sharedSkillDir},
	program: "openclaw", variable: "GUARDSMITH_OPENCLAW", prepare: prepareOpenClaw,
	read: func(file string) probe.Call { return probe.Call{Tool: "read", Argument: "path", Value: file} },
}

// openClawCap is how many characters of AGENTS.md OpenClaw passes on by default.
const openClawCap = 20_000

// openClawPaths returns the folder that OpenClaw takes for ~, its own folder and its config file.
func openClawPaths(l layout) (home, state, configFile string) {
	l.home = l.dirFrom("OPENCLAW_HOME", "~")
	state = "~/.openclaw"
	profile := l.getenv("OPENCLAW_PROFILE")
	if profile != "" && profile != "default" {
		state += "-" + profile
	}
	state = l.dirFrom("OPENCLAW_STATE_DIR", state)
	return l.home, state, l.dirFrom("OPENCLAW_CONFIG_PATH", filepath.Join(state, "openclaw.json"))
}

// openClawUser does not guess among several workspaces, since the instruction could
// end up where no agent reads it.
func openClawUser(l *layout) error {
	home, state, configFile := openClawPaths(*l)
	config, err := readSettings(configFile, json5.Unmarshal)
	if err != nil {
		return err
	}
	workspace := ""
	isPlain := len(valuesOf(config, "$include")) == 0
	for _, value := range valuesOf(config, "workspace") {
		if path, ok := value.(string); ok {
			isFixed := !strings.Contains(path, "${") && (filepath.IsAbs(path) || strings.HasPrefix(path, "~/"))
			isPlain = isPlain && cmp.Or(workspace, path) == path && isFixed
			workspace = path
		}
	}
	if !isPlain {
		return fault.Inputf(
			"this config does not name one plain workspace, so it is unclear where OpenClaw reads its instructions").
			At(configFile, 0).WithFix("Pass --project with the workspace's folder, once for each agent")
	}
	workspace = expand(cmp.Or(workspace, l.getenv("OPENCLAW_WORKSPACE_DIR"), filepath.Join(state, "workspace")), home)
	l.base = state
	l.instructionFiles = []string{filepath.Join(workspace, l.agent.InstructionFile)}
	l.startDirs = []string{workspace}
	l.overridingSkillDirs = []string{filepath.Join(workspace, "skills"), filepath.Join(workspace, sharedSkillDir)}
	if state == filepath.Join(home, ".openclaw") {
		l.overridingSkillDirs = append(l.overridingSkillDirs, filepath.Join(home, sharedSkillDir))
	}
	l.notes = []string{
		"OpenClaw reads standing instructions by workspace; for an agent with another workspace, " +
			"install again with --project",
	}
	return nil
}

// openClawAgent returns the settings of the agent that works in the target's workspace:
// the defaults, with that agent's own entry over them.
func openClawAgent(l layout, config settings) settings {
	home, _, _ := openClawPaths(l)
	agent := settings{"tools": at[any](config, "tools")}
	maps.Copy(agent, at[settings](config, "agents", "defaults"))
	entries := at[settings](config, "agents", "entries")
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := at[settings](entries, name)
		workspace := at[string](entry, "workspace")
		isDefault := workspace == "" && (len(entries) == 1 || at[bool](entry, "default"))
		worksHere := workspace != "" && expand(workspace, home) == l.startDirs[0]
		if isDefault || worksHere {
			maps.Copy(agent, entry)
			break
		}
	}
	return agent
}

func checkOpenClaw(s *site) (found findings) {
	_, _, file := openClawPaths(s.layout)
	config := found.settings(file, json5.Unmarshal)
	agent := openClawAgent(s.layout, config)
	if at[any](config, "skills", "entries", s.name, "enabled") == false {
		found.block(file, "Remove that setting",
			"skills.entries.%s.enabled is false, so OpenClaw does not list the guard", s.name)
	}
	if agent["skills"] != nil && !slices.Contains(stringsAt(agent, "skills"), s.name) {
		found.block(file, "Add it to that list",
			"the agent's list of skills lacks %s, so OpenClaw does not list the guard", s.name)
	}
	if at[string](agent, "contextInjection") == "never" {
		found.block(file, "Remove that setting", "contextInjection is never, so OpenClaw leaves out %s", s.file)
	}
	coversReading := func(tool string) bool { return tool == "read" || tool == "group:fs" || tool == "*" }
	if slices.ContainsFunc(stringsAt(agent, "tools", "deny"), coversReading) {
		found.block(file, "Allow the read tool", "tools.deny takes away the tool with which OpenClaw loads skills")
	}
	limit := cmp.Or(int(at[float64](agent, "bootstrapMaxChars")), openClawCap)
	if utf8.RuneCountInString(s.text) > limit {
		found.add(s.file, "Shorten the file, or raise agents.defaults.bootstrapMaxChars",
			"over %d characters, so OpenClaw may cut the instruction", limit)
	}
	return found
}

func prepareOpenClaw(s *site, scratch *probe.Copy, url string) (args, env []string) {
	home, state, file := openClawPaths(s.layout)
	workspace := s.startDirs[0]
	scratch.Files(s.file)
	skillDirs := []string{
		filepath.Join(workspace, "skills"), filepath.Join(workspace, sharedSkillDir),
		filepath.Join(home, sharedSkillDir), filepath.Join(state, "skills"),
	}
	for _, dir := range skillDirs {
		scratch.Skills(dir, s.name)
	}

	config, _ := readSettings(file, json5.Unmarshal) // checkOpenClaw reports a file that cannot be read.
	agent := openClawAgent(s.layout, config)
	copied := pick(config, "skills.limits", "skills.allowBundled")
	for name, entry := range at[settings](config, "skills", "entries") {
		if enabled, ok := at[any](entry, "enabled").(bool); ok {
			put(copied, enabled, "skills", "entries", name, "enabled")
		}
	}
	put(copied, pathsIn(scratch, stringsAt(config, "skills", "load", "allowSymlinkTargets")), "skills", "load",
		"allowSymlinkTargets")
	maps.Copy(copied, pick(agent, "tools.profile", "tools.allow", "tools.alsoAllow", "tools.deny", "tools.fs"))
	defaults := pick(agent, "skills", "contextInjection", "bootstrapMaxChars", "bootstrapTotalMaxChars")
	maps.Copy(defaults, settings{
		"model": settings{"primary": "verify/model"}, "workspace": scratch.Dir(workspace), "skipBootstrap": true,
	})
	maps.Copy(copied, settings{
		"agents": settings{"defaults": defaults}, "plugins": settings{"enabled": false},
		"update": settings{"checkOnStart": false},
		"models": settings{"mode": "replace", "providers": settings{"verify": settings{
			"baseUrl": url, "apiKey": dummyKey, "api": "anthropic-messages",
			"models": []settings{{"id": "model", "name": "model", "contextWindow": 200_000, "maxTokens": 8192}},
		}}},
	})
	file = filepath.Join(state, "verify.json")
	scratch.Write(file, asJSON(copied))
	return []string{"agent", "--local", "--session-id", "verify", "--message", probe.Prompt}, []string{
		"OPENCLAW_HOME=" + scratch.Dir(home), "OPENCLAW_STATE_DIR=" + scratch.Dir(state),
		"OPENCLAW_CONFIG_PATH=" + scratch.Path(file),
		"OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1", "NODE_DISABLE_COMPILE_CACHE=1", "DO_NOT_TRACK=1",
	}
}
