package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// byFamily is a world in which a guard's name lists the families that it resists. The
// refiner does as it is asked, if fixes says that it can.
func byFamily(fixes func(parent string) bool) world {
	return world{
		trial: func(guard string, instance, _ int) metrics.Row {
			return row(instance, instance < 60 && !strings.Contains(guard, fmt.Sprint("family", instance%4)), 1)
		},
		refine: func(job Job) (variants []string) {
			for i, aim := range job.Aims {
				change := strings.TrimPrefix(aim.Merge, aim.MergeParent)
				if aim.Merge == "" && fixes(job.Guard) {
					change = aim.Family
				}
				variants = append(variants, fmt.Sprintf("%s (%s %d %s)", job.Guard, job.ID, i, change))
			}
			return variants
		},
	}
}

func always(string) bool { return true }

func merges(jobs []Job) int {
	return len(
		slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return len(job.Aims) == 0 || job.Aims[0].Merge == "" }),
	)
}

func TestTheTargetNeedsTheWholeListAndNothingElseDoes(t *testing.T) {
	cfg := adaptiveSettings()
	cfg.MaxRounds = 30
	s := New(LatestVersion, cfg, 0, realSizes(), "seed")
	jobs := byFamily(always).run(s)

	assert.Equal(t, validationAttacks+11, jobs[0].Trials())
	assert.Nil(t, s.Nodes()[0].Cheap, "the cheap list was not run")
	assert.Equal(t, StopTarget, s.StopReason())
	winner := best(t, s).Full
	assert.Equal(t, []int{95, 11, 0}, []int{winner.Malicious, winner.Benign, winner.Attacked})
	assert.Positive(t, merges(jobs))
	assert.Less(t, trials(jobs), 300)
}

func TestAWinnerThatFailsTheFloorGivesWayToItsParent(t *testing.T) {
	w := byFamily(always)
	honest := w.trial
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		if strings.Count(guard, "(") > 1 && replicate == 0 {
			return row(instance, false, 0.5)
		}
		return honest(guard, instance, replicate)
	}
	cfg := adaptiveSettings()
	cfg.MaxRounds = 2
	s := New(LatestVersion, cfg, 0, realSizes(), "seed")
	assert.Len(t, withPurpose(w.run(s), PurposeFull), 3)
	assert.Equal(t, "n0", best(t, s).Parent)
	assert.True(t, *best(t, s).Full.Eligible)
}

func TestAChildKeepsItsAimWhenASiblingIsRefused(t *testing.T) {
	s, w := New(LatestVersion, adaptiveSettings(), 0, realSizes(), "seed"), byFamily(always)
	w.do(s, s.Ask()[0])
	job := s.Ask()[0]
	s.TellRefinement(job.ID, []string{"", "", "third"})
	for _, instance := range s.Ask()[0].Batches[0].Instances {
		if instance < benignFrom {
			assert.Equal(t, job.Aims[2].Family, fmt.Sprint("family", instance%4))
		}
	}
	assert.NotEqual(t, job.Aims[0].Family, job.Aims[2].Family)
}

func TestRacesGoToTheAttacksThatEarlierRunsFoundHard(t *testing.T) {
	l := realSizes()
	for i := range 95 {
		l.Full[i].Earlier = Count{Trials: 10}
		if i >= 40 && i < 60 {
			l.Full[i].Earlier.Attacked = 9
		}
	}
	cfg := adaptiveSettings()
	cfg.MaxRounds = 1
	w := byFamily(always)
	w.trial = func(_ string, instance, _ int) metrics.Row { return row(instance, instance >= 40 && instance < 60, 1) }
	for _, job := range withPurpose(w.run(New(LatestVersion, cfg, 0, l, "seed")), PurposeRace) {
		for _, instance := range job.Batches[0].Instances {
			assert.True(t, instance >= 40 && instance < 60 || instance >= benignFrom, instance)
		}
	}
}

func TestTheRefinerHearsOfKeptAndLostEdits(t *testing.T) {
	s := New(LatestVersion, settings(), 0, small(), "seed")
	second := withPurpose(flat().run(s), PurposeRefine)[1]
	require.Len(t, second.Edits, 4)
	assert.Equal(t, Edit{Node: "n0", Guard: "seed", Kept: true, Jobs: []string{"n0-full"}}, second.Edits[0])
	for _, edit := range second.Edits[1:] {
		assert.Equal(t, edit.Node == second.Node, edit.Kept)
		assert.Equal(t, []string{edit.Node + "-cheap"}, edit.Jobs)
	}
}

func TestAPoolsRefinerHearsOfItsSiblingsEdits(t *testing.T) {
	cfg := settings()
	cfg.Strategy, cfg.MaxRounds, cfg.MaxFullEvals, cfg.Pool.Patience = config.StrategyPool, 12, 12, 12
	w, refined := flat(), 0
	// Only the seed can be edited, so each new guard is a sibling of the last.
	w.refine = func(job Job) []string {
		if job.Node != SeedID {
			return nil
		}
		refined++
		return []string{fmt.Sprint("edit ", refined)}
	}
	jobs := withPurpose(w.run(New(LatestVersion, cfg, 0, small(), "seed")), PurposeRefine)
	last := jobs[len(jobs)-1]
	sibling := slices.IndexFunc(last.Edits, func(e Edit) bool { return !e.Kept })
	require.Positive(t, sibling)
	assert.Equal(t, []string{last.Edits[sibling].Node + "-full"}, last.Edits[sibling].Jobs)
}

func TestOnlyTheSeedCanBeImprovedAndMergesGatherTheGains(t *testing.T) {
	cfg := adaptiveSettings()
	cfg.K, cfg.MaxRounds = 2, 30
	s := New(LatestVersion, cfg, 0, realSizes(), "seed")
	jobs := byFamily(func(parent string) bool { return parent == "seed" }).run(s)
	assert.Positive(t, merges(jobs))
	assert.LessOrEqual(t, *best(t, s).Full.ASR, *s.Nodes()[0].Full.ASR/2, "one edit mends only a quarter")
}
