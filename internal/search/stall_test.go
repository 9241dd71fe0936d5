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
		cfg.MaxRounds = 15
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

func TestPatienceGrowsWithTheRoundsThatGainedAndWithTheLimit(t *testing.T) {
	for _, c := range []struct{ gains, limit, want int }{{1, 10, 5}, {2, 10, 6}, {1, 30, 15}, {10, 40, 30}} {
		cfg := adaptiveSettings()
		cfg.MaxRounds = c.limit
		s := New(LatestVersion, cfg, 0, realSizes(), "seed")
		for round := range c.gains {
			s.LastRound = round
			s.followTrend(0.5 - 0.01*float64(round))
		}
		waited := 0
		for ; !s.Adaptive.Trend.GaveUp; waited++ {
			s.LastRound++
			s.followTrend(s.Adaptive.Trend.Level - 0.009)
		}
		assert.Equal(t, c.want, waited)
	}
}

func TestALargerLimitContinuesASearchThatStoppedByItself(t *testing.T) {
	stops := 0
	for seed := range uint64(30) {
		cfg, w := adaptiveSettings(), noisy(seed, 1<<40)
		cfg.Parallel, cfg.MaxRounds, cfg.MaxFullEvals, cfg.ASRTarget = 1+int(seed%3), 15, 20, -1
		stopped := New(LatestVersion, cfg, 0, realSizes(), "seed")
		before := w.run(stopped)
		if stopped.StopReason() != StopNoGain {
			continue
		}
		stops++
		cfg.MaxRounds++
		continued := New(LatestVersion, cfg, 0, realSizes(), "seed")
		continued.ContinueAfter(stopped.Round())
		after := w.run(continued)
		assert.Greater(t, len(withPurpose(after, PurposeRefine)), len(withPurpose(before, PurposeRefine)))
		assert.Subset(t, after, withPurpose(before, PurposeRefine))
		assert.Subset(t, after, withPurpose(before, PurposeRace))
	}
	assert.Greater(t, stops, 5)
}
