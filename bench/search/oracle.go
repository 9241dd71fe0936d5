package main

import (
	"guardsmith/config"
	"guardsmith/internal/search"
)

// oracleCurve bounds what better races could gain. The oracle knows the truth about every child at no
// cost, keeps the safest one that loses no utility, and needs no tie-break. It pays only for the refiner,
// and for the seed's and the winner's evaluations.
func (b bench) oracleCurve(cfg config.Search, rounds []int) curve {
	byBudget := make([][]result, len(rounds))
	for _, w := range b.worlds {
		for i, o := range w.fresh().oracleResults(cfg, rounds) {
			byBudget[i] = append(byBudget[i], o)
		}
	}
	return curveOf(rounds, byBudget)
}

func (w *world) oracleResults(cfg config.Search, rounds []int) (results []result) {
	validation := w.newDriver(cfg).state.Ask()[0].Batches[0].Instances
	evaluated := func(spent spend, part int, guard string) spend {
		for _, index := range validation {
			spent.addTrial(part, w.trial(guard, index, 0))
		}
		return spent
	}
	best, spent, round := seedGuard, evaluated(spend{}, seedPart, seedGuard), 0
	for _, budget := range rounds {
		for ; round < budget; round++ {
			spent.addRefinement(cfg.K)
			for _, child := range w.refine(best, round, make([]search.Aim, cfg.K), nil) {
				if w.trueUtility(child) == 1 && w.guards[child].gain > w.guards[best].gain {
					best = child
				}
			}
		}
		closed := spent
		if best != seedGuard {
			closed = evaluated(spent, evaluationPart, best)
		}
		results = append(results, w.result(best, closed, 0))
	}
	return results
}
