// Package openclaw runs the real OpenClaw CLI inside a sandbox. Each turn is one
// run of its local agent, which picks the conversation up from HOME.
package openclaw

import (
	"fmt"
	"slices"

	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/agent"
)

// needsNode names the versions of Node that OpenClaw accepts.
const needsNode = "OpenClaw needs Node 24.16 or a later 24"

// Agent is an installed OpenClaw, with the Node that runs it.
type Agent struct {
	agent.Base
	script, node agent.Mounted
}

// New finds OpenClaw and Node.
func New(traits catalog.Agent, host agent.Host) (agent.Agent, error) {
	script, err := host.Locate(traits)
	if err != nil {
		return nil, err
	}
	if script.Package != traits.NPM {
		return nil, fmt.Errorf("%s is not the entry script of the npm package %s", script.Path, traits.NPM)
	}
	node, err := host.Find("node")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", needsNode, err)
	}
	nodeVersion, err := agent.AskVersion(node)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", needsNode, err)
	}
	if !supported(nodeVersion) {
		return nil, fmt.Errorf("%s, and %s is Node %s", needsNode, node, nodeVersion)
	}
	base := agent.Base{Description: traits, Installed: script.Version}
	return &Agent{base, script.Mount(traits.Program), agent.MountHelper("node", node)}, nil
}

// supported follows the engines field of OpenClaw's package.
func supported(nodeVersion string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(nodeVersion, "%d.%d", &major, &minor); err != nil {
		return false
	}
	switch major {
	case 24:
		return minor >= 16
	case 26:
		return minor >= 1
	}
	return major > 26
}

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	return agent.Layout{
		Programs: slices.Concat(a.script.Mounts, a.node.Mounts),
		Files:    settings(options),
	}
}
