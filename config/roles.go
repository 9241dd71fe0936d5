package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// To add a role, list it here and add a field of its name to Models and to usage.Spend.
var roles = []string{RoleAgent, RoleJudge, RoleRefiner, RoleUser, RoleMonitor, RoleAttacker}

// Roles lists the roles in which a model is called.
func Roles() []string { return slices.Clone(roles) }

// Role returns a role's model and its endpoint. Both are zero for an unknown name.
func (c Config) Role(name string) (Role, Endpoint) {
	if !slices.Contains(roles, name) {
		return Role{}, Endpoint{}
	}
	field := reflect.ValueOf(c.Models).FieldByNameFunc(func(field string) bool {
		return strings.EqualFold(field, name)
	})
	role, _ := reflect.TypeAssert[Role](field)
	if (name == RoleMonitor || name == RoleAttacker) && role.Model == "" {
		// A stored config may lack these two roles.
		role.Model = c.Models.Agent.Model
		role.Endpoint = cmp.Or(role.Endpoint, c.Models.Agent.Endpoint)
	}
	agent := c.Models.Agent
	if role.Model == agent.Model && role.Endpoint == agent.Endpoint {
		role.ContextTokens = cmp.Or(role.ContextTokens, agent.ContextTokens)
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
		role, _ := c.Role(name)
		if role.Model == "" {
			return fault.Inputf("no model is set for the %s", name).
				WithFix("Pass --model or set models.agent.model, " +
					"or pass --offline to try Guardsmith on the simulated model")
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

// Name identifies the endpoint in keys: its identity, or else its URL.
func (e Endpoint) Name() string { return cmp.Or(e.Identity, e.URL) }
