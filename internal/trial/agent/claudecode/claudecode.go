// Package claudecode runs the real Claude Code CLI inside a sandbox. One process
// serves a whole conversation, over its stream-json protocol.
package claudecode

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	variable    = "GUARDSMITH_CLAUDE"
	npmPackage  = "@anthropic-ai/claude-code"
	programName = "claude"
)

// Agent is an installed Claude Code.
type Agent struct {
	binary, version string
}

// New finds Claude Code, and refuses any version but the given one.
func New(version string, getenv func(string) string) (agent.Agent, error) {
	refuse := func(format string, args ...any) error {
		return fault.Inputf(format, args...).WithFix(
			"Run `npm install --prefix DIR %s@%s` and set %s=DIR/node_modules/.bin/claude, or pass --agent %s",
			npmPackage, version, variable, config.AgentBuiltin)
	}
	binary, err := agent.Find(getenv, variable, programName)
	if err != nil {
		return nil, refuse("Claude Code was not found: %w", err)
	}
	binary = Native(binary)
	name, found := agent.Package(filepath.Dir(binary))
	if !strings.HasPrefix(name, npmPackage) {
		found, err = agent.AskVersion(binary)
		if err != nil {
			return nil, refuse("Claude Code does not run: %w", err)
		}
	}
	if found != version {
		return nil, refuse(
			"%s is Claude Code %s, but agent.version is %s, and trials of different versions must not mix",
			binary,
			found,
			version,
		)
	}
	return &Agent{binary: binary, version: version}, nil
}

// Native returns the Linux binary behind npm's launcher, which is only a stub
// after an install with --ignore-scripts.
func Native(launcher string) string {
	root := filepath.Dir(filepath.Dir(launcher))
	name, _ := agent.Package(root)
	if name != npmPackage {
		return launcher
	}
	platform := "claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for _, scope := range []string{filepath.Join(root, "node_modules", "@anthropic-ai"), filepath.Dir(root)} {
		binary := filepath.Join(scope, platform, programName)
		if _, err := os.Stat(binary); err == nil {
			return binary
		}
	}
	return launcher
}

// Name implements agent.Agent.
func (*Agent) Name() string { return config.AgentClaudeCode }

// Version implements agent.Agent.
func (a *Agent) Version() string { return a.version }

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	layout := agent.Layout{Programs: []sandbox.Mount{{Name: programName, HostPath: a.binary}}}
	if options.SystemPrompt != "" {
		layout.Files = []sandbox.File{{Area: sandbox.Home, Path: systemPromptFile, Data: []byte(options.SystemPrompt)}}
	}
	return layout
}

// systemPromptFile holds what is added to the system prompt, since Linux limits an argument to 128 KiB.
const systemPromptFile = ".claude/system-prompt.md"
