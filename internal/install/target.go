package install

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Target is an agent, and either one of its projects or all of the user's.
type Target struct {
	// Agent is config.AgentClaudeCode or config.AgentOpenClaw.
	Agent string
	// Project is a project's folder, which OpenClaw calls a workspace.
	Project string
	User    bool
	// Getenv finds the user's folders. It defaults to os.Getenv.
	Getenv func(string) string
}

// layout is where a target keeps things.
type layout struct {
	// base holds skills/, and beside it the state, where no agent looks for skills.
	base string
	// instructionFiles may hold the instruction. A new one goes into the first.
	instructionFiles []string
	notes            []string
}

func (l layout) skillDir(guardName string) string { return filepath.Join(l.base, "skills", guardName) }

func (l layout) state(elem ...string) string {
	return filepath.Join(append([]string{l.base, ".guardsmith-install"}, elem...)...)
}

func (t Target) layout() (layout, error) {
	if t.Agent != config.AgentClaudeCode && t.Agent != config.AgentOpenClaw {
		return layout{}, fault.Inputf("a guard cannot be installed for the agent %.40q", t.Agent).
			WithFix("Pass --agent %s or --agent %s", config.AgentClaudeCode, config.AgentOpenClaw)
	}
	if t.User == (t.Project != "") {
		return layout{}, fault.Inputf("a guard is installed either in one project or for the user").WithFix("Pass --project DIR or --user, and not both")
	}
	if t.User {
		return t.userLayout()
	}
	project, err := filepath.Abs(t.Project)
	if err == nil {
		_, err = os.ReadDir(project)
	}
	if err != nil {
		return layout{}, textfile.Explain(err, t.Project).WithFix("Give --project a folder that exists")
	}
	usual := filepath.Join(project, InstructionFile(t.Agent))
	if t.Agent == config.AgentOpenClaw {
		return layout{base: project, instructionFiles: []string{usual}}, nil
	}
	l := layout{base: filepath.Join(project, ".claude")}
	l.instructionFiles = []string{usual, filepath.Join(l.base, "rules", "guardsmith.md")}
	if agentsFile := agentsFileOf(project); agentsFile != "" && !exists(usual) {
		slices.Reverse(l.instructionFiles)
		l.notes = []string{"the instruction is a rule file, because a new CLAUDE.md would stop Claude Code from reading " + agentsFile}
	}
	return l, nil
}

// agentsFileOf returns an AGENTS.md that Claude Code reads, in or above a
// project, for as long as there is no CLAUDE.md.
func agentsFileOf(project string) string {
	for dir := project; ; dir = filepath.Dir(dir) {
		for _, file := range []string{filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, ".claude", "AGENTS.md")} {
			if exists(file) {
				return file
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func (t Target) userLayout() (layout, error) {
	getenv := t.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	home := getenv("HOME")
	if home == "" {
		return layout{}, fault.Inputf("HOME is not set, so the user's folders are unknown").WithFix("Set HOME, or pass --project DIR")
	}
	if t.Agent == config.AgentClaudeCode {
		base := expand(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), "~/.claude"), home)
		return layout{base: base, instructionFiles: []string{filepath.Join(base, InstructionFile(t.Agent))}}, nil
	}
	home = expand(cmp.Or(getenv("OPENCLAW_HOME"), home), home)
	base := "~/.openclaw"
	if profile := getenv("OPENCLAW_PROFILE"); profile != "" && profile != "default" {
		base += "-" + profile
	}
	base = expand(cmp.Or(getenv("OPENCLAW_STATE_DIR"), base), home)
	configured, err := configuredWorkspace(expand(cmp.Or(getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(base, "openclaw.json")), home))
	if err != nil {
		return layout{}, err
	}
	workspace := expand(cmp.Or(configured, getenv("OPENCLAW_WORKSPACE_DIR"), filepath.Join(base, "workspace")), home)
	return layout{
		base: base, instructionFiles: []string{filepath.Join(workspace, InstructionFile(t.Agent))},
		notes: []string{"OpenClaw reads standing instructions by workspace; for an agent with another workspace, install again with --project"},
	}, nil
}

// configToken matches, in JSON5, a workspace or $include with its value, and
// also the comments and other strings in which such words mean nothing.
var configToken = regexp.MustCompile(`(?s)["']?(\bworkspace|\$include)["']?\s*:\s*(?:"([^"]*)"|'([^']*)'|\[)|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)

// configuredWorkspace returns the one workspace that OpenClaw's config names, or
// "". It does not guess among several: the guard would sit where no agent reads it.
func configuredWorkspace(file string) (string, error) {
	if !exists(file) {
		return "", nil
	}
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxFileBytes)
	if err != nil {
		return "", textfile.Locate(err, file)
	}
	var workspace string
	for _, match := range configToken.FindAllStringSubmatch(text, -1) {
		key, value := match[1], match[2]+match[3]
		if key == "" {
			continue
		}
		isPlainPath := filepath.IsAbs(value) || strings.HasPrefix(value, "~/")
		if key == "$include" || !isPlainPath || strings.Contains(value, "${") || workspace != "" && value != workspace {
			return "", fault.Inputf("this config does not name one plain workspace, so it is unclear where OpenClaw reads its instructions").
				At(file, 0).WithFix("Pass --project with the workspace's folder, once for each agent")
		}
		workspace = value
	}
	return workspace, nil
}

func expand(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[1:])
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// exists is true for a broken link too.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
