// Package claudecode runs the real Claude Code CLI inside a sandbox. One process
// serves a whole conversation, over its stream-json protocol.
package claudecode

import (
	"fmt"

	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const programName = "claude"

// Agent is an installed Claude Code.
type Agent struct {
	agent.Base
	binary string
}

// New finds Claude Code.
func New(traits catalog.Agent, host agent.Host) (agent.Agent, error) {
	program, err := host.Locate(traits)
	if err != nil {
		return nil, err
	}
	version, err := program.AskVersion(traits)
	if err != nil {
		return nil, fmt.Errorf("%s does not run: %w", traits.Title, err)
	}
	return &Agent{agent.Base{Description: traits, Installed: version}, program.Path}, nil
}

// Native returns the Linux binary behind npm's launcher, which is only a stub
// after an install with --ignore-scripts.
func Native(launcher string) string {
	traits, _ := catalog.Lookup(catalog.ClaudeCode) // It is bundled.
	return agent.ProgramAt(launcher, traits).Path
}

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
