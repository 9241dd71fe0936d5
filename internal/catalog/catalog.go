// Package catalog describes agents: what the rest of Guardsmith needs to know about each without running it.
// The bundled agents and a lab's own are described in the same form, which docs/agents.md gives.
package catalog

import (
	"embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/fault"
)

// The names of the agents that have code of their own.
const (
	ClaudeCode = "claude-code"
	OpenClaw   = "openclaw"
	Codex      = "codex"
	Builtin    = "builtin"
)

//go:embed agents
var descriptions embed.FS

var bundled = sync.OnceValue(func() []Agent {
	var agents []Agent
	for _, name := range []string{ClaudeCode, OpenClaw, Codex, "opencode", Builtin} {
		text, err := descriptions.ReadFile("agents/" + name + ".yaml")
		if err != nil {
			panic(err)
		}
		agent, err := parse(string(text), name+".yaml", false)
		if err != nil {
			panic(err)
		}
		agents = append(agents, agent)
	}
	return agents
})

// All returns every bundled agent.
func All() []Agent { return slices.Clone(bundled()) }

// Lookup returns the bundled agent of that name. An unknown name is an error, with a row
// that has no folder, tool or feature.
func Lookup(name string) (Agent, error) {
	for _, agent := range bundled() {
		if agent.Name == name {
			return agent, nil
		}
	}
	return Agent{}, fault.Inputf("unknown agent %q", name).WithFix("Choose one of %s", strings.Join(Names(nil), ", "))
}

// Names returns the names of the bundled agents that match, or of all if match is nil.
func Names(match func(Agent) bool) []string {
	var names []string
	for _, agent := range bundled() {
		if match == nil || match(agent) {
			names = append(names, agent.Name)
		}
	}
	return names
}

// Frozen returns the description in one spelling, without what only messages use. Plans and records hold it.
func (a Agent) Frozen() string {
	text, _ := json.Marshal(a) // It holds only text.
	return string(text)
}

// thawed holds own agents by their frozen descriptions, since every record of a run has the same one.
var thawed sync.Map

// Of returns the agent that a frozen description gives, or without one the bundled agent of that name.
// A stored description may come from anywhere, so it is checked as a file is.
func Of(name, frozen string) (Agent, error) {
	if frozen == "" {
		return Lookup(name)
	}
	known, ok := thawed.Load(frozen)
	if !ok {
		agent, err := parse(frozen, "the stored description of "+name, true)
		if err != nil {
			return Agent{}, err
		}
		known, _ = thawed.LoadOrStore(frozen, agent)
	}
	return known.(Agent), nil
}
