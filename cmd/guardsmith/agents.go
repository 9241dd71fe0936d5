package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/trial"
	"guardsmith/internal/trust"
	"guardsmith/workers"
)

// withInstalledVersions leaves an agent that is not installed to its check, which reports it with the others.
func (a *app) withInstalledVersions(cfg config.Config) config.Config {
	cfg, _ = cfg.WithInstalledVersions(trial.InstalledVersions(a.getenv))
	return cfg
}

// agentNeeds lists what the configs' own agents need on this machine, and says why any was not found.
func (a *app) agentNeeds(configs ...config.Config) (needs trust.Needs, notFound error) {
	for _, cfg := range configs {
		files, err := workers.AgentNeeds(cfg, a.getenv)
		needs = slices.Concat(needs, trust.OfAgent(cfg), files)
		notFound = errors.Join(notFound, err)
	}
	return needs, notFound
}

// agentArguments are those with which `guardsmith trust` finds a config's own agents.
func agentArguments(cfg config.Config) []string {
	var files []string
	for _, name := range slices.Sorted(maps.Keys(cfg.OwnAgents)) {
		files = append(files, cfg.OwnAgents[name].File)
	}
	if files == nil {
		return nil
	}
	return []string{"--agents", strings.Join(files, ",")}
}

func (a *app) warnOfAgents(tools *workers.Toolbox, configs ...config.Config) {
	var notes []string
	for _, cfg := range configs {
		notes = append(notes, tools.AgentNotes(cfg)...)
	}
	for _, note := range slices.Compact(notes) {
		a.warn(errors.New(note))
	}
}

// installedAgents names the agents whose trials serve takes, at any version. It takes an own agent's if that is
// in its own config.
func (s *service) installedAgents() []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(catalog.Names(nil), s.cfg.Agent.Name)))),
		func(name string) bool {
			_, err := trial.FindAgent(s.cfg, config.Agent{Name: name}, s.getenv)
			return err != nil
		})
}
