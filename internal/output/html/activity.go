package html

import (
	"fmt"
	"strings"

	"guardsmith/internal/run/results"
)

// activity is what an unfinished run is doing, and what holds it up.
type activity struct {
	// Round is "" for a run that has no rounds.
	Round   string
	Jobs    []results.JobProgress
	Holdups []message
}

func activityOf(run results.Run) *activity {
	a := &activity{Jobs: run.InProgress, Holdups: holdupsOf(run)}
	if run.MaxRounds > 0 {
		a.Round = fmt.Sprintf("Round %d of %d", run.Round, run.MaxRounds)
	}
	return a
}

func holdupsOf(run results.Run) (holdups []message) {
	for _, wait := range run.Waits {
		holdups = append(holdups, messageOf(wait))
	}
	switch run.Phase {
	case results.PhasePaused, results.PhaseInterrupted, results.PhaseTerminated:
		holdups = append(holdups, messageOf(fmt.Sprintf("`guardsmith resume %s` goes on with it.", run.ID)))
	}
	return holdups
}

// message is an error's text in parts, so that what it has in backticks is shown as code.
type message []messagePart

type messagePart struct {
	Text string
	Code bool
}

func messageOf(text string) (m message) {
	for text != "" {
		before, rest, _ := strings.Cut(text, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed {
			return append(m, messagePart{Text: text})
		}
		m, text = append(m, messagePart{Text: before}, messagePart{Text: code, Code: true}), after
	}
	return m
}
