package search

import (
	"regexp"
	"slices"
)

// This file is what changes when races run on another model than the target. The
// Bayesian model then describes the race model alone: it starts from the seed's trials on
// that model, and takes in no full evaluation. Full evaluations run on the target, and
// alone decide whether a guard keeps the utility floor and meets the ASR target.

// seedRace is the job that runs the seed on the race model, for its children to be compared with.
const (
	seedRaceSuffix = "-0"
	seedRace       = "n0-" + PurposeRace + seedRaceSuffix
)

var raceJobID = regexp.MustCompile(`^n\d+-` + PurposeRace + `-\d+$`)

// IsRace reports whether the job with this id has PurposeRace.
func IsRace(jobID string) bool { return raceJobID.MatchString(jobID) }

func (s *State) hasRaceModel() bool { return s.races() && s.Settings.RaceModel != "" }

// needsSeedRace reports whether a round is about to expand a seed that the race model has not run.
func (s *State) needsSeedRace(r *round) bool {
	return s.hasRaceModel() && s.isFirst(r) && r.Expand && !r.Reached && !slices.Contains(r.Evidence, seedRace)
}

func (s *State) recordSeedRace(r *round, res result) {
	rc, trials := r.Race, trialsOf(res)
	s.startLineage(r, s.evaluationOf(res, onFull).metrics(), trials, s.earlierTrials())
	// It comes first, so that it stays among the evidence and hides no failure on the target.
	r.Evidence = slices.Concat([]string{res.ID}, r.Evidence)
	rc.Lineage.Last().Evidence = r.Evidence
	rc.Validation = slices.Concat(trials, rc.Validation)
	rc.Prospects.See(rc.Validation)
}
