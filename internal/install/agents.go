package install

import (
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent/catalog"
)

// An agent's row in the catalog is enough to install a guard in a project. A profile
// adds what is particular to the agent. Each of its functions may be nil.
type profile struct {
	// adjustProject changes a project's layout where the row does not tell all.
	adjustProject func(*layout)
	// user fills in the layout for all of the user's projects.
	user func(*layout) error
}

var profiles = map[string]profile{
	catalog.ClaudeCode: {adjustProject: claudeCodeProject, user: claudeCodeUser},
	catalog.OpenClaw:   {user: openClawUser},
}

// Agents returns the names of the agents for which a guard can be installed.
func Agents() []string {
	return catalog.Names(func(agent catalog.Agent) bool { return agent.External })
}

func lookUpAgent(name string) (catalog.Agent, error) {
	if agent, err := catalog.Lookup(name); err == nil && agent.External {
		return agent, nil
	}
	return catalog.Agent{}, fault.Inputf("a guard cannot be installed for the agent %.40q", name).
		WithFix("Pass --agent with one of %s", strings.Join(Agents(), ", "))
}
