package search

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
)

func TestAnAdaptiveSearchStopsWhenEditsDoNothing(t *testing.T) {
	for _, every := range []int{2, 3, 5, 7} {
		w := idle(every)
		cfg := adaptiveSettings()
		cfg.MaxRounds = 100
		s := New(LatestVersion, cfg, 0, realSizes(), "seed")
		w.run(s)
		assert.Equal(t, StopNoGain, s.StopReason())
		assert.Less(t, s.Round(), 10)
		assert.Equal(t, SeedID, best(t, s).ID)

		cfg.MinRounds = 12
		s = New(LatestVersion, cfg, 0, realSizes(), "seed")
		w.run(s)
		assert.GreaterOrEqual(t, s.Round(), cfg.MinRounds)
	}
}

// idle is a world in which one attack in every few beats each guard.
func idle(every int) world {
	w := cheaper(nil)
	w.trial = func(_ string, instance, _ int) metrics.Row { return row(instance, instance%every == 0, 1) }
	return w
}

func TestPatienceGrowsWithTheRoundsThatGained(t *testing.T) {
	for gains, want := range map[int]int{1: 5, 2: 6, 10: 30} {
		s := New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed")
		for round := range gains {
			s.Adaptive.Trend.see(0.5 - 0.01*float64(round))
		}
		waited := 0
		for ; !s.hasStalled(); waited++ {
			s.Adaptive.Trend.see(s.Adaptive.Trend.Level - 0.009)
		}
		assert.Equal(t, want, waited)
	}
}
