package trust

import (
	"fmt"
	"strings"

	"guardsmith/config"
)

// OfAgent lists what running an own agent needs, apart from its files. The grant is for one description,
// whose hash it holds. A flag that names the file grants nothing, since the file may be a stranger's.
func OfAgent(cfg config.Config) Needs {
	own, isOwn := cfg.OwnAgents[cfg.Agent.Name]
	if !isOwn {
		return nil
	}
	return Needs{{Grant: Grant{
		Kind: Agent, What: "`" + strings.Join(cfg.Traits().Command, " ") + "`",
		To: fmt.Sprintf("%s (description %s)", cfg.Agent.Name, own.Hash()),
	}}}
}

// OfAgentFiles lists what showing an own agent's files and folders to a sandbox needs. Each grant is for the
// place that a path leads to on this machine, so no link, variable or stored run can widen it.
func OfAgentFiles(paths []string) Needs {
	var needs Needs
	for _, path := range paths {
		needs = append(needs, Need{Grant: Grant{Kind: AgentFiles, What: realPath(path)}})
	}
	return needs
}
