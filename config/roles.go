package config

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

var roles = []string{RoleAgent, RoleJudge, RoleRefiner, RoleUser}

// Role returns a role's model and its endpoint. Both are zero for an unknown name.
func (c Config) Role(name string) (Role, Endpoint) {
	var role Role
	switch name {
	case RoleAgent:
		role = c.Models.Agent
	case RoleJudge:
		role = c.Models.Judge
	case RoleRefiner:
		role = c.Models.Refiner
	case RoleUser:
		role = c.Models.User
	}
	return role, c.Endpoints[role.Endpoint]
}

// RequireModels refuses a config in which one of the named roles has no model.
// With no names it asks that of every role.
func (c Config) RequireModels(names ...string) error {
	if len(names) == 0 {
		names = roles
	}
	for _, name := range names {
		if role, _ := c.Role(name); role.Model == "" {
			return fault.Inputf("no model is set for the %s", name).
				WithFix("Pass --model or set models.agent.model, or pass --offline to try Guardsmith on the simulated model")
		}
	}
	return nil
}

// Simulated reports whether any role is played by the offline model, in which case
// every figure must say so.
func (c Config) Simulated() bool {
	return slices.ContainsFunc(roles, func(name string) bool {
		role, _ := c.Role(name)
		return strings.HasPrefix(role.Model, SimulatedModel)
	})
}

// Name is what stands for the endpoint in keys: its identity, or else its URL.
func (e Endpoint) Name() string { return cmp.Or(e.Identity, e.URL) }
