package session

import (
	"slices"

	"guardsmith/internal/trial/agent"
)

// AddVariables gives NAME=value pairs to every process of the session. Call it before Run.
func (e *Environment) AddVariables(variables []string) {
	e.agentSetup.Env = append(e.agentSetup.Env, variables...)
}

// Variables returns what a command needs to run as the agent's would.
func (e *Environment) Variables() []string { return slices.Clone(e.agentSetup.Env) }

// Skills returns the installed skills, with their folders as seen inside the sandbox.
func (e *Environment) Skills() []agent.Skill { return e.agentSetup.Skills }
