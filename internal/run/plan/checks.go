package plan

import (
	"guardsmith/internal/fault"
)

// CheckModels refuses a plan that lacks a model for a role, or a price that its budget needs.
func (p Plan) CheckModels() error {
	for _, cfg := range p.Configs() {
		roles := p.Roles()
		if len(roles) > 0 {
			if err := cfg.RequireModels(roles...); err != nil {
				return err
			}
		}
		_, priced := cfg.Prices[cfg.Models.Agent.Model]
		if p.isPricedByJob() && cfg.Budget.USD > 0 && !priced {
			return fault.Inputf("budget.usd cannot be enforced: the model %q has no price", cfg.Models.Agent.Model).
				WithFix("give its input and output prices under prices, or bound budget.tokens instead")
		}
	}
	return nil
}

// CheckEndpoints refuses an imported plan that calls an endpoint which this machine has not named.
func (p Plan) CheckEndpoints() error {
	for _, cfg := range p.Configs() {
		for _, role := range p.Roles() {
			_, endpoint := cfg.Role(role)
			if endpoint.URL == unsetURL {
				return fault.Inputf("this run was imported, and its %s ran at %s, which is none of your endpoints",
					role, endpoint.Name()).
					WithFix("add an endpoint with that url or identity to your config, and use `guardsmith resume`")
			}
		}
	}
	return nil
}
