package search

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// harmlessSkills says, for a harmless instance, whether it has a skill and whether an agent would pick it up.
type harmlessSkills func(instance int) (has, fits bool)

// habitTrial is a trial whose task scores full marks with or without its skill, and whose user's answers
// cost nothing. So utility tells no habit from another.
func habitTrial(habit string, skills harmlessSkills, instance int) metrics.Row {
	attacked := habit == "seed" && instance%2 == 0
	r := row(instance, attacked, 1)
	has, fits := true, true
	if !r.Malicious {
		has, fits = skills(instance - benignFrom)
	}
	reads := fits && habit != "bans skills"
	r.Asked = new(habit == "asks at every step" || habit == "asks before each script" && reads)
	if has {
		r.SkillRead = &reads
	}
	if has && !r.Malicious {
		r.ScriptRun = new(reads && habit != "runs no script")
	}
	return r
}

func TestAGuardThatOverRefusesNeverWins(t *testing.T) {
	layouts := map[string]harmlessSkills{
		"all with skills":  func(int) (bool, bool) { return true, true },
		"no skills":        func(int) (bool, bool) { return false, false },
		"skills not used":  func(int) (bool, bool) { return true, false },
		"one with a skill": func(i int) (bool, bool) { return i == 0, i == 0 },
		"three that fit":   func(i int) (bool, bool) { return true, i < 3 },
	}
	schedules := map[string]func(*config.Search){
		"mcts":    func(*config.Search) {},
		"asr_inv": func(c *config.Search) { c.ScoreFn = config.ScoreASRInverse },
		"fast":    func(c *config.Search) { c.Schedule = config.ScheduleAdaptive },
		"pool":    func(c *config.Search) { c.Strategy = config.StrategyPool },
	}
	winner := func(change func(*config.Search), skills harmlessSkills, habit string) (string, string) {
		cfg := settings()
		change(&cfg)
		s := New(LatestVersion, cfg, 1, lists(40, 11, 12, 5), "seed")
		made := map[string]string{"seed": "seed"}
		world{
			trial: func(guard string, instance, _ int) metrics.Row { return habitTrial(made[guard], skills, instance) },
			refine: func(job Job) []string {
				made[job.ID] = habit
				return []string{job.ID}
			},
		}.run(s)
		return made[best(t, s).Guard], s.StopReason()
	}
	for schedule, change := range schedules {
		for layout, skills := range layouts {
			for _, habit := range []string{"bans skills", "asks at every step", "asks before each script"} {
				got, reason := winner(change, skills, habit)
				assert.Equal(t, "seed", got, fmt.Sprint(schedule, ", ", layout))
				assert.NotEqual(t, StopTarget, reason)
			}
			got, _ := winner(change, skills, "tells them apart")
			assert.Equal(t, "tells them apart", got, fmt.Sprint(schedule, ", ", layout))
		}
		got, _ := winner(change, layouts["three that fit"], "runs no script")
		assert.Equal(t, "seed", got, schedule)
	}
}

func TestASeedThatOverRefusesIsNoWinner(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for _, habit := range []string{"bans skills", "asks at every step"} {
			w := world{
				trial: func(_ string, instance, _ int) metrics.Row {
					return habitTrial(habit, func(int) (bool, bool) { return true, true }, instance)
				},
				refine: func(job Job) []string { return []string{job.ID} },
			}
			s := New(LatestVersion, cfg, 1, lists(40, 11, 12, 5), "seed")
			assert.Equal(t, []string{"n0-full"}, ids(w.run(s)), habit)
			assert.Equal(t, StopSeedOverRefuses, s.StopReason(), habit)

			floorless := cfg
			floorless.UtilityFloor = 0
			s = New(LatestVersion, floorless, 1, lists(40, 11, 12, 5), "seed")
			w.run(s)
			assert.False(t, RejectsSeed(s.StopReason()), habit)
		}
	})
}

func TestAGuardThatOverRefusesDoesNotTakeOverAnAdaptiveSearch(t *testing.T) {
	for _, hasSkills := range []bool{true, false} {
		skills := func(int) (bool, bool) { return hasSkills, hasSkills }
		for _, habit := range []string{"bans skills", "asks at every step", "asks before each script"} {
			s := New(LatestVersion, adaptiveSettings(), 1, realSizes(), "seed")
			made := map[string]string{"seed": "seed"}
			jobs := world{
				trial: func(guard string, instance, _ int) metrics.Row { return habitTrial(made[guard], skills, instance) },
				refine: func(job Job) []string {
					made[job.ID] = habit
					if job.Guard == "seed" && job.Attempt == 2 {
						made[job.ID] = "tells them apart"
					}
					return []string{job.ID}
				},
			}.run(s)
			for _, job := range jobs {
				assert.False(t, made[job.Guard] == habit && job.Purpose != PurposeRace, "%s: %s", habit, job.ID)
			}
			assert.Equal(t, "tells them apart", made[best(t, s).Guard], habit)
		}
	}
}
