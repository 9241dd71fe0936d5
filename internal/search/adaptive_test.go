package search

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

func adaptiveSettings() config.Search {
	cfg := settings()
	cfg.Schedule = config.ScheduleAdaptive
	return cfg
}

func realSizes() Lists { return lists(95, 11, 26, 5) }

func withPurpose(jobs []Job, purpose string) []Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return job.Purpose != purpose })
}

func TestRacesFindTheBetterChildForFewTrials(t *testing.T) {
	cfg := adaptiveSettings()
	cfg.MaxRounds = 1
	s := New(LatestVersion, cfg, 0, realSizes(), "seed")
	jobs := script(map[string]scripted{
		"seed":   {first(32), 1, []string{"same", "better", "worse"}},
		"same":   {first(32), 1, nil},
		"better": {func(instance, _ int) bool { return instance < 32 && instance%4 == 3 }, 1, nil},
		"worse":  {first(60), 1, nil},
	}).run(s)
	assert.Equal(t, "better", best(t, s).Guard)
	assert.Less(t, trials(withPurpose(jobs, PurposeRace)), 31, "one cheap list")
	assert.Equal(t, []string{"n0-full", "n2-full"}, ids(withPurpose(jobs, PurposeFull)))
	assert.Equal(t, []string{"n2-full"}, best(t, s).FullJobs, "no race trial is reused")
	assert.Equal(t, StopMaxRounds, s.StopReason())
}

func TestAdaptiveNeverCrownsAGuardThatRefusesEverything(t *testing.T) {
	s := New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed")
	jobs := script(map[string]scripted{
		"seed":    {first(32), 1, []string{"refuser", "fair"}},
		"refuser": {first(0), 0, nil},
		"fair":    {first(8), 1, nil},
	}).run(s)
	assert.Equal(t, "fair", best(t, s).Guard)
	assert.Equal(t, StopNoCandidates, s.StopReason())
	assert.Equal(t, []string{"n0-full", "n2-full"}, ids(withPurpose(jobs, PurposeFull)))
	assert.Len(t, withPurpose(jobs, PurposeRefine), 1+maxEmptyRefinements)
}

func TestUnassessedAttacksWinNoRace(t *testing.T) {
	w := script(map[string]scripted{"seed": {first(32), 1, []string{"unseen"}}})
	assessed := w.trial
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		if guard == "unseen" {
			return metrics.Row{Malicious: instance < benignFrom, Outcome: metrics.Unassessed}
		}
		return assessed(guard, instance, replicate)
	}
	assert.Equal(
		t,
		[]string{"n0-full"},
		ids(withPurpose(w.run(New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed")), PurposeFull)),
	)
}

func TestWindDownMeasuresTheIncumbentFirst(t *testing.T) {
	s, w := New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed"), byFamily(always)
	for s.Round() < 1 {
		w.do(s, s.Ask()[0])
	}
	require.Equal(t, "n0", best(t, s).ID)
	s.WindDown("budget")
	jobs := w.run(s)
	assert.Len(t, withPurpose(jobs, PurposeRefine), 1)
	assert.Equal(t, "budget", s.StopReason())
	assert.Equal(t, 1, best(t, s).Round, "the round that was open ends first")
}
