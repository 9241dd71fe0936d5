// Package openclaw runs the real OpenClaw CLI inside a sandbox. Each turn is one
// run of its local agent, which picks the conversation up from HOME.
package openclaw

import (
	"fmt"
	"path/filepath"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	variable     = "GUARDSMITH_OPENCLAW"
	nodeVariable = "GUARDSMITH_NODE"
	npmPackage   = "openclaw"
	// oldestNode is the oldest major and minor version that OpenClaw accepts.
	oldestNode = "24.16"
)

// Agent is an installed OpenClaw, with the Node that runs it.
type Agent struct {
	version string
	// The script lies below packageMount, and Node below the first of nodeMounts.
	packageMount           sandbox.Mount
	nodeMounts             []sandbox.Mount
	scriptBelow, nodeBelow string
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
	name, found := agent.Package(filepath.Dir(script))
	switch {
	case name != npmPackage:
		return nil, refuse("%s is not the entry script of the npm package %s", script, npmPackage)
	case found != version:
		return nil, refuse(
			"%s is OpenClaw %s, but agent.version is %s, and trials of different versions must not mix",
			script,
			found,
			version,
		)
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
	a.packageMount, a.scriptBelow = mountPackage(script)
	a.nodeMounts, a.nodeBelow = mountNode(node)
	return a, nil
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

// mountPackage mounts the folder that npm put the package in, since a local
// install keeps the dependencies beside it. The mount keeps that folder's name,
// by which Node looks for them.
func mountPackage(script string) (mount sandbox.Mount, below string) {
	mount = sandbox.Mount{Name: npmPackage, HostPath: filepath.Dir(script)}
	parent := filepath.Dir(mount.HostPath)
	if filepath.Base(parent) == "node_modules" {
		mount = sandbox.Mount{Name: "node_modules", HostPath: parent}
	}
	return mount, strings.TrimPrefix(script, mount.HostPath)
}

// mountNode mounts Node's binary alone, unless it loads libraries from ../lib, as
// conda's does.
func mountNode(node string) (mounts []sandbox.Mount, below string) {
	bin := filepath.Dir(node)
	lib := filepath.Join(bin, "..", "lib")
	shared, _ := filepath.Glob(filepath.Join(lib, "libnode.so*"))
	if len(shared) > 0 {
		return []sandbox.Mount{{Name: "bin", HostPath: bin}, {Name: "lib", HostPath: lib}}, strings.TrimPrefix(node, bin)
	}
	return []sandbox.Mount{{Name: "node", HostPath: node}}, ""
}

// Name implements agent.Agent.
func (*Agent) Name() string { return config.AgentOpenClaw }

// Version implements agent.Agent.
func (a *Agent) Version() string { return a.version }

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	return agent.Layout{
		Programs: append([]sandbox.Mount{a.packageMount}, a.nodeMounts...),
		Files:    settings(options),
	}
}
