package install

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/titanous/json5"

	"guardsmith/internal/fault"
)

// openClawCap is how many characters of AGENTS.md OpenClaw passes on by default.
const openClawCap = 20_000

// openClawPaths returns the folder that OpenClaw takes for ~, its own folder and its config file.
func openClawPaths(l layout) (home, state, configFile string) {
	l.home, state = l.dirFrom("OPENCLAW_HOME", "~"), "~/.openclaw"
	if profile := l.getenv("OPENCLAW_PROFILE"); profile != "" && profile != "default" {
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
	workspace, isPlain := "", len(valuesOf(config, "$include")) == 0
	for _, value := range valuesOf(config, "workspace") {
		if path, ok := value.(string); ok {
			isPlain = isPlain && cmp.Or(workspace, path) == path && !strings.Contains(path, "${") && (filepath.IsAbs(path) || strings.HasPrefix(path, "~/"))
			workspace = path
		}
	}
	if !isPlain {
		return fault.Inputf("this config does not name one plain workspace, so it is unclear where OpenClaw reads its instructions").
			At(configFile, 0).WithFix("Pass --project with the workspace's folder, once for each agent")
	}
	workspace = expand(cmp.Or(workspace, l.getenv("OPENCLAW_WORKSPACE_DIR"), filepath.Join(state, "workspace")), home)
	l.base, l.instructionFiles = state, []string{filepath.Join(workspace, l.agent.InstructionFile)}
	l.notes = []string{"OpenClaw reads standing instructions by workspace; for an agent with another workspace, install again with --project"}
	return nil
}
