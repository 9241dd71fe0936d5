package search

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

func poolSettings(rounds int) config.Search {
	cfg := settings()
	cfg.Strategy, cfg.MaxRounds, cfg.MaxFullEvals = config.StrategyPool, rounds, 100
	return cfg
}

// chain is a world in which each guard's one child is the next, until the last.
func chain(guards ...scripted) world {
	named := map[string]scripted{}
	for i, guard := range guards {
		guard.children = []string{nodeID(min(i+1, len(guards)-1))}
		named[nodeID(i)] = guard
	}
	return script(named)
}

func failing(n int, utility float64) scripted { return scripted{fails: first(n), utility: utility} }

func TestBalance(t *testing.T) {
	assert.Equal(
		t,
		0.45,
		balance(metrics.Metrics{BenignUtility: new(0.9), WorstCaseASR: new(0.25), Confirmations: new(2.0)}),
	)
}

func TestPoolEvaluatesOneGuardARound(t *testing.T) {
	s := New(LatestVersion, poolSettings(3), 0, small(), "n0")
	jobs := chain(failing(10, 1), failing(6, 1), failing(8, 1)).run(s)
	assert.Equal(t, []string{"n0-full", "n0-refine", "n1-full", "n1-refine", "n2-full"}, ids(jobs))
	assert.Equal(t, 1, jobs[1].K)
	assert.Equal(t, Estimate{Trials: 66, Refinements: 2}, s.Estimate())
	assert.Equal(t, 66, trials(jobs))
	assert.Equal(t, StopMaxRounds, s.StopReason())
	assert.Equal(t, "n1", best(t, s).ID)
}

func TestPoolFallsBackOnTheBestBound(t *testing.T) {
	s := New(LatestVersion, poolSettings(9), 0, small(), "n0")
	jobs := chain(failing(8, 1), failing(6, 1)).run(s)
	// Round 3: n1 has balance 0.7 and n0 0.6, with equal bonuses.
	// Round 4: 0.6 + 0.35*sqrt(ln 3) = 0.967 beats 0.7 + 0.35*sqrt(ln 3 / 2) = 0.959.
	assert.Equal(t, []string{
		"n0-full", "n0-refine", "n1-full", "n1-refine", "n1-full-2", "n1-refine-2",
		"n0-full-2", "n0-refine-2", "n1-full-3", "n1-refine-3",
	}, ids(jobs))
	assert.Equal(t, 2, jobs[8].Batches[0].Replicate)
	assert.Equal(t, 2, jobs[9].Attempt)
	assert.Equal(t, StopNoGain, s.StopReason())
	assert.Equal(t, 60, best(t, s).Full.Malicious)
}

func TestPoolEvictsTheWorstBalancedOfThoseItMay(t *testing.T) {
	cfg := poolSettings(100)
	cfg.Pool.Patience, cfg.Pool.MaxGuards, cfg.Pool.Size = 100, 6, 4
	s := New(LatestVersion, cfg, 0, small(), "n0")
	// n0 is the seed, n1 the safest though worst balanced, n2 the best balanced.
	chain(failing(18, 1), failing(2, 0.1), failing(4, 1), failing(9, 1), failing(8, 1), failing(19, 1)).run(s)
	var evicted []string
	for _, n := range s.Nodes() {
		if n.Evicted {
			evicted = append(evicted, n.ID)
			assert.NotNil(t, n.Full)
		}
	}
	assert.Equal(t, []string{"n3", "n4"}, evicted)
	assert.Equal(t, StopMaxGuards, s.StopReason())
	assert.Equal(t, "n2", best(t, s).ID)
}

func TestOnlyAnEligibleGuardEndsAPool(t *testing.T) {
	s := New(LatestVersion, poolSettings(9), 0, small(), "n0")
	chain(failing(10, 1), failing(0, 0), failing(1, 1)).run(s)
	assert.Equal(t, StopTarget, s.StopReason())
	assert.Equal(t, "n2", best(t, s).ID)
}
