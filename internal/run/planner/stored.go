package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Stored returns the inputs and limits that a run last had. The store comes from local,
// which is this machine's config. So do any budget and prices that local sets, and the
// endpoints of an imported plan. The overrides may change limits and concurrency.
func Stored(
	ctx context.Context, archive results.Archive, run results.Run, local config.Config, overrides []config.Override,
) (*Inputs, error) {
	p, err := plan.Load(ctx, archive.Store, run.Plan)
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
			if plan.IsUnsetURL(stored.URL) && endpoint.Name() == stored.Name() {
				endpoint.API = stored.API
				endpoint.Headers = stored.Headers
				endpoint.Body = stored.Body
				cfg.Endpoints[name] = endpoint
			}
		}
	}
	*cfg = cfg.WithAgentFilesOf(local)
	cfg.KeepVersions()
	p.Config, err = cfg.Apply(overrides...)
	if err != nil {
		return nil, err
	}
	hosts, err := readTaskHosts(ctx, archive.Store, p)
	if err != nil {
		return nil, err
	}
	guard, err := archive.Guard(ctx, p.Guard)
	return &Inputs{Plan: p, StoredAs: run.ID, guard: guard, taskHosts: hosts}, err
}
