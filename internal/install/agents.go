package install

import (
	"context"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/install/probe"
)

// An agent's row in the catalog is enough to install a guard in a project. A profile
// adds the user's scope, the checks and verification. Each function may be nil.
type profile struct {
	// adjustProject changes a project's layout where the row does not tell all.
	adjustProject func(*layout)
	// user fills in the layout for all of the user's projects.
	user func(*layout) error
	// check looks in the agent's settings for whatever would keep a guard from the model.
	check func(*site) findings
	// precedence lists a project's instruction files, of which the agent reads the first that
	// exists. It lists none if nothing shows that the user has this agent.
	precedence func(layout) []string
	// otherSkillDirs are read beside the usual one, in a project and in HOME.
	otherSkillDirs []string
	// namesakeDepth is how many folders deep the agent finds a skill by the name in its front matter.
	namesakeDepth int
	// mayOmitDescriptions says that some versions list a skill by its name alone.
	mayOmitDescriptions bool

	// program is the agent's command, and variable names another copy of it.
	program, variable string
	// binary returns the program to run, given the one that was found.
	binary func(found string) string
	// ignoredFiles asks the agent which of the settings files it refuses. Those are not copied.
	ignoredFiles func(ctx context.Context, s *site, program string) (findings, error)
	// prepare copies what the agent reads, less endpoints, credentials, hooks and
	// servers. It returns the arguments and variables that run it against the model at url.
	prepare func(s *site, scratch *probe.Copy, url string) (args, env []string)
	// load is the call that loads a skill by name. Without it, the model reads SKILL.md.
	load func(name string) probe.Call
	read func(file string) probe.Call
}

var profiles = map[string]profile{
	catalog.ClaudeCode: claudeCode,
	catalog.OpenClaw:   openClaw,
	codexName:          codex,
	openCodeName:       openCode,
	geminiName:         gemini,
}

const (
	codexName    = catalog.Codex
	openCodeName = "opencode"
	geminiName   = "gemini"
	// sharedSkillDir is read by Codex, OpenCode and Gemini CLI, in a project and in HOME.
	sharedSkillDir = ".agents/skills"
)

// installOnly are the agents that take a guard but run no trials, and so are not in the catalog.
var installOnly = []catalog.Agent{
	{Name: geminiName, Title: "Gemini CLI", External: true, SkillDir: sharedSkillDir, InstructionFile: "GEMINI.md"},
}

func agentRows() []catalog.Agent {
	return slices.DeleteFunc(append(catalog.All(), installOnly...), func(agent catalog.Agent) bool {
		return !agent.External
	})
}

// Agents returns the names of the agents for which a guard can be installed.
func Agents() (names []string) {
	for _, agent := range agentRows() {
		names = append(names, agent.Name)
	}
	return names
}

func lookUpAgent(name string) (catalog.Agent, error) {
	for _, agent := range agentRows() {
		if agent.Name == name {
			return agent, nil
		}
	}
	return catalog.Agent{}, fault.Inputf("a guard cannot be installed for the agent %.40q", name).
		WithFix("Pass --agent with one of %s", strings.Join(Agents(), ", "))
}
