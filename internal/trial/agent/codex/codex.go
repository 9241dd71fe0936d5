// Package codex runs the real Codex CLI inside a sandbox. Each turn is one run of
// `codex exec`, which resumes the conversation from HOME.
package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const programName = "codex"

// Agent is an installed Codex.
type Agent struct {
	agent.Base
	// mount holds the binary, and below is the binary's path within it.
	mount sandbox.Mount
	below string
}

// New finds Codex.
func New(traits catalog.Agent, host agent.Host) (agent.Agent, error) {
	program, err := host.Locate(traits)
	if err != nil {
		return nil, err
	}
	a := &Agent{Base: agent.Base{Description: traits}, mount: sandbox.Mount{Name: programName, HostPath: program.Path}}
	a.Installed, err = program.AskVersion(traits)
	if err != nil {
		return nil, fmt.Errorf("%s does not run: %w", traits.Title, err)
	}
	// The package holds tools that Codex tells the model to use, such as rg.
	root := filepath.Dir(filepath.Dir(program.Path))
	if _, err := os.Stat(filepath.Join(root, "codex-package.json")); err == nil {
		a.mount.HostPath = root
		a.below = strings.TrimPrefix(program.Path, root)
	}
	return a, nil
}

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	return agent.Layout{
		Programs: []sandbox.Mount{a.mount},
		Files:    []sandbox.File{{Area: sandbox.Home, Path: ".codex/config.toml", Data: settings(options)}},
	}
}
