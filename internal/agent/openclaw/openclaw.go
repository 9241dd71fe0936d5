// Package openclaw runs the real OpenClaw CLI inside a sandbox. Each turn is one
// run of its local agent, which picks the conversation up from HOME.
package openclaw

import (
	"fmt"
	"path/filepath"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/agent"
	"guardsmith/internal/fault"
	"guardsmith/internal/sandbox"
)

const (
	variable     = "GUARDSMITH_OPENCLAW"
	nodeVariable = "GUARDSMITH_NODE"
	npmPackage   = "openclaw"
	// oldestNode is the oldest major and minor version that OpenClaw accepts.
	oldestNode = "24.16"
)

const nodeMount = "node"

// Agent is an installed OpenClaw, with the Node that runs it.
type Agent struct {
	version string
	// root holds the package and its dependencies, and script is below it.
	root, script string
	// nodeRoot holds Node and its libraries, and node is below it.
	nodeRoot, node string
}

// New finds OpenClaw and Node, and refuses any version but the given one.
func New(version string, getenv func(string) string) (agent.Agent, error) {
	refuse := func(format string, args ...any) error {
		return fault.Inputf(format, args...).WithFix(
			"With Node %s or a later 24 on PATH, run `npm install --prefix DIR %s@%s` and set %s=DIR/node_modules/.bin/openclaw",
			oldestNode, npmPackage, version, variable)
	}
	script, err := agent.Find(getenv, variable, npmPackage)
	if err != nil {
		return nil, refuse("OpenClaw was not found: %w", err)
	}
	switch name, found := agent.Package(filepath.Dir(script)); {
	case name != npmPackage:
		return nil, refuse("%s is not the entry script of the npm package %s", script, npmPackage)
	case found != version:
		return nil, refuse("%s is OpenClaw %s, but agent.version is %s, and trials of different versions must not mix", script, found, version)
	}
	node, err := agent.Find(getenv, nodeVariable, "node")
	if err != nil {
		return nil, refuse("OpenClaw needs Node: %w", err)
	}
	nodeVersion, err := agent.AskVersion(node)
	if err != nil {
		return nil, refuse("OpenClaw needs Node: %w", err)
	}
	if !supported(nodeVersion) {
		return nil, refuse("%s is Node %s, on which OpenClaw does not run", node, nodeVersion)
	}
	a := &Agent{version: version}
	a.root, a.script = packageRoot(script)
	a.nodeRoot, a.node = nodeRoot(node)
	return a, nil
}

// supported follows the engines field of OpenClaw's package.
func supported(nodeVersion string) bool {
	var major, minor int
	_, err := fmt.Sscanf(nodeVersion, "%d.%d", &major, &minor)
	return err == nil && (major == 24 && minor >= 16 || major == 26 && minor >= 1 || major > 26)
}

// packageRoot returns the folder that npm put the package in, since a local
// install keeps the dependencies beside it. It is mounted under its own name, by
// which Node looks for them.
func packageRoot(script string) (root, below string) {
	root = filepath.Dir(script)
	if parent := filepath.Dir(root); filepath.Base(parent) == "node_modules" {
		root = parent
	}
	return root, strings.TrimPrefix(script, root)
}

// nodeRoot returns Node's binary alone, unless it links to the libraries of its
// own prefix, as conda's does.
func nodeRoot(node string) (root, below string) {
	prefix := filepath.Dir(filepath.Dir(node))
	if shared, _ := filepath.Glob(filepath.Join(prefix, "lib", "libnode.so*")); len(shared) > 0 {
		return prefix, strings.TrimPrefix(node, prefix)
	}
	return node, ""
}

// Name implements agent.Agent.
func (*Agent) Name() string { return config.AgentOpenClaw }

// Version implements agent.Agent.
func (a *Agent) Version() string { return a.version }

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	return agent.Layout{
		Programs: []sandbox.Mount{{Name: filepath.Base(a.root), HostPath: a.root}, {Name: nodeMount, HostPath: a.nodeRoot}},
		Files:    settings(options),
		Skills:   "skills", Namesakes: ".agents/skills",
	}
}

// Housekeeping implements agent.Agent.
func (*Agent) Housekeeping(entry sandbox.Entry) bool {
	return false
}
