package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// raceOn runs a search whose races follow byFamily, and whose target gives these rows.
func raceOn(t *testing.T, target func(guard string, instance int) metrics.Row) (*State, []Job) {
	w := byFamily(always)
	raceModel := w.trial
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		if replicate == metrics.RaceReplicate {
			return raceModel(guard, instance, replicate)
		}
		return target(guard, instance)
	}
	cfg := settings()
	cfg.Schedule, cfg.RaceModel, cfg.MaxRounds = config.ScheduleAdaptive, "cheaper", 4
	s := New(LatestVersion, cfg, 1, lists(95, 11, 26, 5), "seed")
	bound, jobs := s.Estimate(), w.run(s)
	for _, job := range jobs {
		require.Equal(t, job.Purpose == PurposeRace, IsRace(job.ID), job.ID)
	}
	require.LessOrEqual(t, trials(races(jobs)), bound.OnRaceModel)
	return s, jobs
}

func races(jobs []Job) []Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return job.Purpose != PurposeRace })
}

func TestTheTargetsFiguresDoNotEnterARaceModelsBeliefs(t *testing.T) {
	withUtility := func(utility float64) (*State, []Job) {
		return raceOn(t, func(guard string, instance int) metrics.Row {
			return row(instance, instance < 30 || instance < 60 && guard == "seed", utility)
		})
	}
	able, jobs := withUtility(1)
	weak, _ := withUtility(0.6)
	require.Equal(t, []string{"n0-full", seedRace, "n0-refine"}, ids(jobs[:3]))
	require.Equal(t, seedRace, jobs[2].Edits[0].Jobs[0])
	require.Equal(t, able.Adaptive, weak.Adaptive)

	require.Equal(t, StopMaxRounds, able.StopReason(), "only the race model meets the ASR target")
	require.NotEqual(t, "n0", best(t, able).ID)
	require.InDelta(t, 0.3, *best(t, able).Full.ASR, 0.1)
}

func TestTheTargetAloneKeepsTheUtilityFloor(t *testing.T) {
	s, _ := raceOn(t, func(guard string, instance int) metrics.Row {
		if strings.Contains(guard, "family") {
			return row(instance, false, 0.2)
		}
		return row(instance, true, 1)
	})
	require.Equal(t, "n0", best(t, s).ID)
}

func TestASeedThatMeetsTheTargetIsNotRaced(t *testing.T) {
	s, jobs := raceOn(t, func(_ string, instance int) metrics.Row { return row(instance, false, 1) })
	require.Equal(t, StopTarget, s.StopReason())
	require.Empty(t, races(jobs))
}
