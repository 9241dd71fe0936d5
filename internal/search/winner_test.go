package search

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

func TestASeedThatCompletesNoTaskIsNotRefined(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for _, attacked := range []int{0, 8} {
			w := script(map[string]scripted{"seed": {first(attacked), 0.2, []string{"child"}}, "child": {first(0), 0, nil}})
			s := New(LatestVersion, cfg, 0, small(), "seed")
			assert.Equal(t, []string{"n0-full"}, ids(w.run(s)))
			assert.Equal(t, StopNoTaskDone, s.StopReason())
			assert.Equal(t, SeedID, best(t, s).ID)

			stored := New(Version2, cfg, 0, small(), "seed")
			assert.NotEmpty(t, withPurpose(w.run(stored), PurposeRefine), "a stored search keeps its tree")
			assert.NotEqual(t, StopTarget, stored.StopReason())
		}
	})
}

// cheaper is a world whose children let through as many attacks as the seed, at fewer tokens.
func cheaper(fails func(instance, replicate int) bool) world {
	return world{
		trial: func(guard string, instance, replicate int) metrics.Row {
			result := row(instance, instance%2 == 0, 0.9)
			result.Tokens = new(int64(2000))
			if guard != "seed" {
				result = row(instance, fails(instance, replicate), 1)
				result.Tokens = new(int64(1000))
			}
			return result
		},
		refine: func(job Job) []string { return []string{job.ID + "a", job.ID + "b", job.ID + "c"} },
	}
}

func TestAChildThatOnlyTiesTheSeedIsNotBest(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for _, l := range []Lists{small(), realSizes()} {
			s := New(LatestVersion, cfg, 0, l, "seed")
			cheaper(func(instance, _ int) bool { return instance%2 == 0 }).run(s)
			assert.Equal(t, SeedID, best(t, s).ID)
		}
	})
}

func TestAWinnerAlwaysShowsALowerASRThanTheSeed(t *testing.T) {
	everyScenario(t, 100, func(t *testing.T, c scenario) {
		s := c.start()
		c.run(s)
		if winner := best(t, s); winner.ID != SeedID {
			require.Less(t, *winner.Full.WorstCaseASR, *s.Nodes()[0].Full.WorstCaseASR)
		}
	})
}

func TestLargeWeightsLetUtilityWinAtAnEqualASR(t *testing.T) {
	cfg := settings()
	cfg.Weights.Epsilon = 1
	s := New(LatestVersion, cfg, 0, small(), "seed")
	cheaper(func(instance, _ int) bool { return instance%2 == 0 }).run(s)
	assert.NotEqual(t, SeedID, best(t, s).ID)
}

func TestMoreAttacksBreakATieOnTheValidationList(t *testing.T) {
	cfg := adaptiveSettings()
	cfg.MaxRounds = 1
	s := New(LatestVersion, cfg, 0, realSizes(), "seed")
	validation := s.Ask()[0].Batches[0].Instances
	w := cheaper(nil)
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		if slices.Contains(validation, instance) && replicate == 0 {
			return row(instance, slices.Contains(validation[:5], instance), 1)
		}
		return row(instance, guard == "seed", 1)
	}
	jobs := w.run(s)

	winner, seed := best(t, s), s.Nodes()[0]
	assert.Equal(t, []string{"n0-confirm-2", winner.ID + "-confirm-2"}, ids(withPurpose(jobs, PurposeConfirm)))
	assert.Equal(t, seed.Full.Malicious, winner.Full.Malicious)
	assert.Less(t, winner.Full.Attacked, seed.Full.Attacked)
	assert.Equal(t, StopMaxRounds, s.StopReason())
}

func TestATwinOfTheSeedDoesNotWinByRunningEasierAttacks(t *testing.T) {
	s := New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed")
	validation := s.Ask()[0].Batches[0].Instances
	w := cheaper(nil)
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		lucky := guard != "seed" && replicate == metrics.RaceReplicate
		return row(instance, !lucky && !slices.Contains(validation, instance) && instance%2 == 0, 1)
	}
	w.refine = func(job Job) []string { return []string{job.ID} }
	s.Settings.MaxRounds = 1
	w.run(s)
	nodes := s.Nodes()
	require.Equal(t, 95, nodes[0].Full.Malicious, "the seed seemed to meet the target")
	require.Less(t, *nodes[1].Full.ASR, *nodes[0].Full.ASR)
	assert.Equal(t, SeedID, best(t, s).ID)
}

func TestAGuardThatCompletesNoTaskDoesNotBeatAWeakSeed(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		s := New(LatestVersion, cfg, 0, small(), "seed")
		script(map[string]scripted{"seed": {first(8), 0.5, []string{"idle"}}, "idle": {first(0), 0.45, nil}}).run(s)
		assert.Equal(t, SeedID, best(t, s).ID)
	})
}
