package search

import "guardsmith/config"

// Version numbers the rules by which a search decides. A search keeps the version
// that it began with, when its workflow is replayed and when it is resumed. So put
// any change that could alter a job or a reason to stop behind a new version, and
// keep the earlier behaviour.
type Version int

const (
	// Version1 is the first release's rules. It is stored as nothing, since that
	// release recorded no version.
	Version1 Version = 0
	// Version2 lets no guard meet the target on trials in which no task got done. The
	// refiner is told what earlier edits did, and the adaptive schedule gains what aims.go,
	// validation.go and racemodel.go describe.
	Version2 Version = 2

	// LatestVersion is what a new search uses.
	LatestVersion = Version2
)

// adaptiveV2 reports whether the search follows the adaptive schedule, by Version2's rules.
func (s *State) adaptiveV2() bool {
	return s.Version >= Version2 && s.Settings.Strategy != config.StrategyPool && s.Settings.Schedule == config.ScheduleAdaptive && !s.Settings.SkipRefine
}
