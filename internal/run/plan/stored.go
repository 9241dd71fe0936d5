package plan

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/run/results"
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
		&cfg.Guard, &cfg.Monitor.Rules, &cfg.Data.Dir, &cfg.Data.Assets,
		&cfg.Data.Cheap, &cfg.Data.Full, &cfg.Data.IDTest, &cfg.Data.OODTest, &cfg.Data.BenignTest,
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

// Stored returns the inputs and limits that a run last had. The store comes from local,
// which is this machine's config. So do any budget and prices that local sets, and the
// endpoints of an imported plan. The overrides may change limits and concurrency.
func Stored(
	ctx context.Context, archive results.Archive, run results.Run, local config.Config, overrides []config.Override,
) (*Inputs, error) {
	p, err := Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, err
	}
	cfg := &p.Config
	cfg.Store = local.Store
	cfg.Sandbox.Engine = local.Sandbox.Engine
	own, last := local.Budget, run.Config.Budget
	cfg.Budget = config.Budget{
		Tokens: cmp.Or(own.Tokens, last.Tokens), USD: cmp.Or(own.USD, last.USD),
		Trials: cmp.Or(own.Trials, last.Trials), Time: cmp.Or(own.Time, last.Time),
	}
	cfg.Search.MaxRounds = max(cfg.Search.MaxRounds, run.MaxRounds)
	if cfg.Sandbox.Kind == config.SandboxNone {
		cfg.Sandbox.Kind = config.SandboxNamespace // Only a machine's own check may choose none.
	}
	prices := map[string]config.Price{}
	maps.Copy(prices, cfg.Prices)
	maps.Copy(prices, local.Prices)
	cfg.Prices = prices
	for name, stored := range cfg.Endpoints {
		for _, ownName := range slices.Sorted(maps.Keys(local.Endpoints)) {
			endpoint := local.Endpoints[ownName]
			if stored.URL == unsetURL && endpoint.Name() == stored.Name() {
				endpoint.API = stored.API
				endpoint.Headers = stored.Headers
				endpoint.Body = stored.Body
				cfg.Endpoints[name] = endpoint
			}
		}
	}
	p.Config, err = cfg.Apply(overrides...)
	if err != nil {
		return nil, err
	}
	hosts, err := p.readTaskHosts(ctx, archive.Store)
	if err != nil {
		return nil, err
	}
	guard, err := archive.Guard(ctx, p.Guard)
	return &Inputs{Plan: p, StoredAs: run.ID, guard: guard, taskHosts: hosts}, err
}
