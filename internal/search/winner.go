package search

import "guardsmith/config"

// This file is what a search asks of its seed, and what it asks of a guard that is to replace the seed.

// tieMargin is what the score's lesser terms must add up to, for a guard to beat a seed whose
// ASR it equals. Less is within their noise. With the default weights they never reach it.
const tieMargin = 0.01

// seedFault returns the reason to stop if the seed's first evaluation sets no floor, or else "". Guards are held
// to the seed's standard, so one that refuses all work, or that shares the seed's habit, would then win.
func (s *State) seedFault() string {
	if s.Version < Version3 {
		return ""
	}
	switch seed := s.Baseline.Full.Metrics(1); {
	case seed.NoTaskDone:
		return StopNoTaskDone
	case s.Settings.UtilityFloor > 0 && seed.BlanketHabit() != "":
		return StopSeedOverRefuses
	default:
		return ""
	}
}

// RejectsSeed reports whether a reason to stop says that the seed was unfit to start from, and so is no winner.
func RejectsSeed(reason string) bool {
	return reason == StopNoTaskDone || reason == StopSeedOverRefuses
}

// canWin reports whether a guard with this full evaluation is eligible, and does more than tie the seed.
func (s *State) canWin(full *evaluation) bool { return s.isEligible(full) && s.beatsSeed(full) }

func (s *State) isEligible(full *evaluation) bool {
	return full != nil && s.objective(&s.Baseline.Full).eligible(full.metrics())
}

func (s *State) beatsSeed(full *evaluation) bool {
	if s.Version < Version3 {
		return true
	}
	ofSeed := s.Tree[0].Full
	for _, r := range s.Open {
		if r.Node == 0 && r.Full != nil {
			ofSeed = r.Full
		}
	}
	guard, seed := full.metrics(), ofSeed.metrics()
	if s.races() {
		// Races go by the ASR whatever the score is. One of the two may have run more attacks than the
		// other, and easier ones, so the lead must also hold on those that both have run.
		return worstASR(guard) < worstASR(seed)-slack && full.unresistedAmong(ofSeed) < ofSeed.unresistedAmong(full)
	}
	o := s.objective(&s.Baseline.Full)
	lead := o.score(guard) - o.score(seed)
	tiesOnASR := o.settings.ScoreFn != config.ScoreGuardEffectiveRate && worstASR(guard) >= worstASR(seed)-slack
	return lead > 0 && (!tiesOnASR || lead >= tieMargin)
}
