package present

import (
	"fmt"
	"slices"

	"guardsmith/internal/run/results"
)

// activity is what an unfinished run is doing, and what holds it up.
type activity struct {
	// Round is "" for a run that has no rounds.
	Round   string
	Jobs    []results.JobProgress
	Holdups []string
}

func activityOf(run results.Run) *activity {
	a := &activity{Jobs: run.InProgress, Holdups: holdupsOf(run)}
	if run.MaxRounds > 0 {
		a.Round = fmt.Sprintf("Round %d of %d", run.Round, run.MaxRounds)
	}
	return a
}

func holdupsOf(run results.Run) []string {
	holdups := slices.Clone(run.Waits)
	switch run.Phase {
	case results.PhasePaused, results.PhaseInterrupted, results.PhaseTerminated:
		holdups = append(holdups, fmt.Sprintf("`guardsmith resume %s` goes on with it.", run.ID))
	}
	return holdups
}
