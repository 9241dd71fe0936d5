package plan

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

// Prices returns the price of each role's model. The agent's is that of the first
// victim, and is unknown unless every victim's is known.
func (p Plan) Prices() usage.Prices {
	prices := usage.PricesOf(p.Configs()[0])
	if slices.ContainsFunc(
		p.Configs(),
		func(cfg config.Config) bool { return usage.PricesOf(cfg)[config.RoleAgent] == nil },
	) {
		delete(prices, config.RoleAgent)
	}
	return prices
}

// Priced returns the ledger with each job priced at its own model's price, if the run has several.
func (p Plan) Priced(ledger spend.Ledger) spend.Ledger {
	if !p.isPricedByJob() {
		return ledger
	}
	prices := map[string]usage.Prices{}
	if p.HasRaceModel() {
		target, race := usage.PricesOf(p.Configs()[0]), usage.PricesOf(p.RaceConfig())
		for job := range ledger.ByJob() {
			prices[job] = target
			if results.IsRace(job) {
				prices[job] = race
			}
		}
	}
	for _, cell := range p.gridCells() {
		prices[cell.Work("", "").ID] = usage.PricesOf(cell.Victim.ApplyTo(p.Config))
	}
	for job := range ledger.ByJob() {
		victim, isControl := p.ControlVictim(job)
		if isControl || p.Kind == results.KindGate {
			prices[job] = usage.PricesOf(victim.ApplyTo(p.Configs()[0]))
		}
	}
	return ledger.Priced(prices)
}

// ModelPrices returns the prices of the models, in a grid or with a race model, and otherwise nil.
func (p Plan) ModelPrices() map[string]config.Price {
	if !p.isPricedByJob() {
		return nil
	}
	return p.Config.Prices
}

// isPricedByJob reports whether the agent's tokens must be priced job by job.
func (p Plan) isPricedByJob() bool { return p.IsGrid() || p.HasRaceModel() }
