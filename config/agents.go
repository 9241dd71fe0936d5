package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
)

const (
	agentNameKey      = "agent.name"
	agentVersionKey   = "agent.version"
	refinerVersionKey = "refiner.agent.version"
)

// OwnAgent is a lab's agent, as its file was when the config was read.
type OwnAgent struct {
	// File is where the description's relative paths start from. It is not read again.
	File        string `json:"file"`
	Description string `json:"description"`
}

// Hash tells one description from another.
func (o OwnAgent) Hash() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(o.Description))) }

// PinnedVersion returns the version of a bundled agent that Guardsmith is tested with, or
// "" for an unknown agent.
func PinnedVersion(agent string) string {
	row, _ := catalog.Lookup(agent)
	return row.Version
}

// Traits returns the description of the agent that runs the tasks. An unknown agent has no folder, tool or feature.
func (c Config) Traits() catalog.Agent {
	traits, _ := catalog.Of(c.Agent.Name, c.OwnAgents[c.Agent.Name].Description)
	return traits
}

// AgentLabel names the agent that runs the tasks, with all that tells it from another of that name.
func (c Config) AgentLabel() string {
	label := strings.TrimSpace(c.Agent.Name + " " + c.Agent.Version)
	if own, isOwn := c.OwnAgents[c.Agent.Name]; isOwn {
		return fmt.Sprintf("%s (description %s)", label, own.Hash())
	}
	return label
}

// VersionOf returns the version that one of the config's agents must have.
func (c Config) VersionOf(agent Agent) string {
	if _, isOwn := c.OwnAgents[agent.Name]; isOwn {
		return agent.Version
	}
	return cmp.Or(agent.Version, PinnedVersion(agent.Name))
}

// WithInstalledVersions returns c with the installed version of each agent whose version the user has left open.
// A bundled agent that is not installed keeps its pinned version, as the run may be meant for other machines.
// An own agent has none to keep, so that is an error.
func (c Config) WithInstalledVersions(installed func(Config, Agent) (string, error)) (Config, error) {
	if c.HasOpenVersion() {
		version, err := installed(c, c.Agent)
		if err != nil && c.Agent.Version == "" {
			return c, err
		}
		c.Agent.Version = cmp.Or(version, c.Agent.Version)
	}
	refiner := &c.Refiner.Agent
	switch _, isOpen := c.Derived[refinerVersionKey]; {
	case !isOpen:
	case refiner.Name == c.Agent.Name:
		refiner.Version = c.Agent.Version
	default:
		version, _ := installed(c, *refiner)
		refiner.Version = cmp.Or(version, refiner.Version)
	}
	return c, nil
}

// HasOpenVersion reports whether no setting names the agent's version.
func (c Config) HasOpenVersion() bool {
	_, isDerived := c.Derived[agentVersionKey]
	return isDerived || c.Agent.Version == ""
}

// KeepVersions makes Apply leave the agents' versions as they are, even if another one has been pinned since.
func (c *Config) KeepVersions() {
	c.Derived = maps.Clone(c.Derived)
	for key, agent := range map[string]Agent{agentVersionKey: c.Agent, refinerVersionKey: c.Refiner.Agent} {
		if agent.Version != PinnedVersion(agent.Name) {
			delete(c.Derived, key)
		}
	}
}

// WithAgentFilesOf returns c with this machine's place for each own agent that a local config also names.
// The descriptions stay as they are.
func (c Config) WithAgentFilesOf(local Config) Config {
	c.OwnAgents = maps.Clone(c.OwnAgents)
	for name, own := range c.OwnAgents {
		own.File = cmp.Or(local.OwnAgents[name].File, own.File)
		c.OwnAgents[name] = own
	}
	return c
}

// readOwnAgent replaces an agent.name that has just been given as a file by the name in that file.
func (c *Config) readOwnAgent(given origins) error {
	if _, isGiven := given[key{pattern: agentNameKey}]; !isGiven {
		return nil
	}
	c.OwnAgents = nil
	if !catalog.IsFile(c.Agent.Name) {
		return nil
	}
	traits, err := catalog.Read(c.Agent.Name)
	if err != nil {
		return err
	}
	file, err := filepath.Abs(c.Agent.Name)
	c.Agent.Name = traits.Name
	c.OwnAgents = map[string]OwnAgent{traits.Name: {File: file, Description: traits.Frozen()}}
	return err
}

// checkOwnAgents refuses the damaged descriptions of a stored config.
func (c *Config) checkOwnAgents() (key, *fault.Error) {
	for name, own := range c.OwnAgents {
		traits, err := catalog.Of(name, own.Description)
		if err != nil || traits.Name != name || !traits.Own {
			return key{}, fault.Inputf("the stored description of the agent %.40q is not valid", name).
				WithFix("Upgrade Guardsmith, or start a new run from the agent's file")
		}
	}
	return key{}, nil
}
