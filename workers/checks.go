package workers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/monitor"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// Check is one thing that a machine needs. Its error names the fix.
type Check struct {
	Name string
	Run  func(context.Context) error
}

// Checks lists what this machine needs to serve some pools under a config. None
// of them calls a model.
func (t *Toolbox) Checks(cfg config.Config, pools Pools) []Check {
	var checks []Check
	if pools.Trial+pools.Judge+pools.Refine > 0 {
		checks = append(checks, Check{"sandbox (" + cfg.Sandbox.Kind + ") with python3", func(ctx context.Context) error {
			_, err := t.sandbox(ctx, cfg.Sandbox)
			return err
		}})
	}
	var agents []config.Agent
	if pools.Trial > 0 {
		agents = append(agents, cfg.Agent)
	}
	if pools.Refine > 0 {
		agents = append(agents, cfg.Refiner.Agent)
	}
	for _, settings := range slices.Compact(agents) {
		checks = append(checks, t.agentCheck(cfg, settings))
	}
	for _, role := range distinctRoles(cfg, pools, func(_ config.Role, at config.Endpoint) any { return at }) {
		_, at := cfg.Role(role)
		checks = append(checks, Check{"credential for " + at.Name(), func(context.Context) error {
			_, _, err := models{t, cfg}.Client(role)
			return err
		}})
	}
	return checks
}

// EndpointChecks try the credential of each model that the pools call, at the cost
// of a token or so each. A role without a model cannot be tried.
func (t *Toolbox) EndpointChecks(cfg config.Config, pools Pools) []Check {
	var checks []Check
	for _, name := range distinctRoles(cfg, pools, func(role config.Role, _ config.Endpoint) any { return role }) {
		role, at := cfg.Role(name)
		if role.Model == "" {
			continue
		}
		checks = append(checks, Check{"model " + role.Model + " at " + at.Name(), func(ctx context.Context) error {
			client, _, err := models{t, cfg}.Client(name)
			if err != nil {
				return err
			}
			return client.Check(ctx, role.Model)
		}})
	}
	return checks
}

// distinctRoles returns the pools' roles, without those whose key equals an earlier one's.
func distinctRoles(cfg config.Config, pools Pools, keyOf func(config.Role, config.Endpoint) any) []string {
	var roles []string
	seen := map[any]bool{}
	for _, use := range []struct {
		role  string
		slots int
	}{
		{config.RoleAgent, pools.Trial}, {config.RoleUser, pools.Trial}, {config.RoleJudge, pools.Judge},
		{config.RoleRefiner, pools.Refine},
		{config.RoleMonitor, pools.Trial}, {config.RoleAttacker, pools.Judge},
	} {
		// Most runs have no attacker, so a judge's worker needs its key only if the config gives it a model of its own.
		role, _ := cfg.Role(use.role)
		sharesAgentModel := role.Model == cfg.Models.Agent.Model && role.Endpoint == cfg.Models.Agent.Endpoint
		if use.role == config.RoleAttacker && sharesAgentModel {
			continue
		}
		key := keyOf(cfg.Role(use.role))
		if use.slots > 0 && !seen[key] {
			seen[key] = true
			roles = append(roles, use.role)
		}
	}
	return roles
}

// SandboxWarning returns what cfg's sandbox cannot bound on this machine, or nil.
func (t *Toolbox) SandboxWarning(ctx context.Context, cfg config.Config, pools Pools) error {
	if pools.Trial+pools.Judge+pools.Refine == 0 || isInert(cfg) {
		return nil
	}
	// A sandbox that cannot start fails its check, and has no warning besides.
	boxes, _ := t.sandbox(ctx, cfg.Sandbox)
	return sandbox.Warning(boxes)
}

// isInert reports whether cfg runs only the bundled sample, with the offline model and no program of a lab's.
func isInert(cfg config.Config) bool {
	onlyBuiltin := cfg.Agent.Name == config.AgentBuiltin && cfg.Refiner.Agent.Name == config.AgentBuiltin
	return cfg.Offline && cfg.Data.Dir == "" && onlyBuiltin && cfg.Monitor.ProgramHash == ""
}

// FallBack returns cfg without a sandbox if none can start here and none is needed:
// the bundled sample is inert, and the offline model runs nothing else. It also
// returns why the sandbox cannot start. Any other cfg comes back as it is.
func (t *Toolbox) FallBack(ctx context.Context, cfg config.Config) (usable config.Config, cause error) {
	if !isInert(cfg) || cfg.Sandbox.Kind != config.SandboxNamespace {
		return cfg, nil
	}
	_, cause = t.sandbox(ctx, cfg.Sandbox)
	if cause != nil {
		t.unsandboxed = true
		cfg.Sandbox.Kind = config.SandboxNone
	}
	return cfg, cause
}

// CheckMonitorProgram has a lab's monitor review one call, in cfg's sandbox.
func (t *Toolbox) CheckMonitorProgram(ctx context.Context, cfg config.Config, program skills.Bundle) error {
	boxes, err := t.sandbox(ctx, cfg.Sandbox)
	if err != nil {
		return err
	}
	return monitor.CheckProgram(ctx, cfg, boxes, program)
}

// StoreCheck writes, reads and deletes a key.
func StoreCheck(s store.Store) Check {
	return Check{"store", func(ctx context.Context) error {
		key := "probes/" + rand.Text()
		if _, err := s.Create(ctx, key, []byte(key)); err != nil {
			return fmt.Errorf("write to the store: %w", err)
		}
		_, err := s.Get(ctx, key)
		return errors.Join(err, s.Delete(ctx, key))
	}}
}
