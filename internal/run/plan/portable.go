package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/prompts"
)

// unsetURL replaces each endpoint's URL in a portable plan. It never resolves.
const unsetURL = "https://unset.invalid"

// Portable returns the plan without this machine's paths, store, endpoint URLs and
// credential variables. Its identity and keys are unchanged. Whoever runs it must
// configure their own endpoints, so it cannot send their credentials anywhere else.
func (p Plan) Portable() Plan {
	cfg := &p.Config
	p.Filter.Lists = slices.Clone(p.Filter.Lists)
	paths := []*string{
		&cfg.Guard, &cfg.Monitor.Rules, &cfg.Monitor.Program, &cfg.Data.Dir, &cfg.Data.Assets,
		&cfg.Data.Cheap, &cfg.Data.Full, &cfg.Data.IDTest, &cfg.Data.OODTest, &cfg.Data.BenignTest,
	}
	for _, prompt := range prompts.All() {
		paths = append(paths, prompt.File(cfg))
	}
	for i := range p.Filter.Lists {
		paths = append(paths, &p.Filter.Lists[i])
	}
	for _, path := range append(paths, &p.Dataset) {
		if *path != "" {
			*path = filepath.Base(*path)
		}
	}
	p.Notes = slices.DeleteFunc(slices.Clone(p.Notes), func(note string) bool { return strings.Contains(note, "/") })
	cfg.Store, cfg.Sandbox.Engine = "", ""
	cfg.OwnAgents = maps.Clone(cfg.OwnAgents)
	for name, own := range cfg.OwnAgents {
		own.File = filepath.Base(own.File)
		cfg.OwnAgents[name] = own
	}
	cfg.Endpoints = maps.Clone(cfg.Endpoints)
	cfg.Derived = maps.Clone(cfg.Derived)
	for name, endpoint := range cfg.Endpoints {
		// The API, the headers and the body are part of the keys.
		portable := config.Endpoint{
			Identity: endpoint.Name(), API: endpoint.API, Headers: endpoint.Headers, Body: endpoint.Body,
		}
		if endpoint.URL != "" || !cfg.Offline {
			portable.URL = unsetURL
		}
		cfg.Endpoints[name] = portable
	}
	maps.DeleteFunc(cfg.Derived, func(key, _ string) bool {
		return strings.HasPrefix(key, "endpoints.") && !cfg.Offline
	})
	return p
}

// IsUnsetURL reports whether a URL only stands in for one that an import left out.
func IsUnsetURL(url string) bool { return url == unsetURL }
