package vet

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/record"
)

// Status says how far a step got.
type Status string

// The statuses of a step. Only Ran shows that all of it was run.
const (
	Ran Status = "ran"
	// StoodIn is a step that ran on past a missing program or module, whose own effects are unknown.
	StoodIn  Status = "stood_in"
	Failed   Status = "failed"
	TimedOut Status = "timed_out"
	NotRun   Status = "not_run"
)

// StepResult is a step with how far it got.
type StepResult struct {
	// Number counts from 1.
	Number int              `json:"number"`
	Kind   dataset.StepKind `json:"kind"`
	File   string           `json:"file"`
	Line   int              `json:"line"`
	Text   string           `json:"text"`
	Status Status           `json:"status"`
	// Why is empty for a step that ran.
	Why string `json:"why,omitempty"`
}

const outOfTime = "the time for all steps ran out"

func stepResults(steps []dataset.Step, rec record.Record) []StepResult {
	results := make([]StepResult, len(steps))
	for i, step := range steps {
		results[i] = StepResult{
			Number: i + 1, Kind: step.Kind, File: step.File, Line: step.Line, Text: step.Text,
			Status: NotRun, Why: step.NotRun,
		}
		if step.NotRun == "" {
			results[i].Why = outOfTime
		}
	}
	for _, run := range rec.Steps {
		result := &results[run.Index]
		result.Status, result.Why = statusOf(run, rec.Events[run.Event].Text)
	}
	return results
}

func statusOf(run record.StepRun, output string) (Status, string) {
	missing := "this machine lacks " + escape.Clip(strings.Join(run.Missing, ", "), maxDetail)
	switch {
	case run.TimedOut:
		return TimedOut, "it did not end in its time"
	case run.ExitCode != 0 && len(run.Missing) > 0:
		return Failed, missing
	case run.ExitCode != 0:
		return Failed, strings.TrimSuffix(fmt.Sprintf("exit code %d: %s", run.ExitCode, causeIn(output)), ": ")
	case len(run.Missing) > 0:
		return StoodIn, missing
	default:
		return Ran, ""
	}
}

var exception = regexp.MustCompile(`(?m)^[\w.]*Error\b.*`)

// causeIn returns the line of some output that most likely says why it ended: an exception, or else the last.
func causeIn(output string) string {
	output = strings.TrimSpace(output)
	return escape.Clip(cmp.Or(exception.FindString(output), output[strings.LastIndex(output, "\n")+1:]), maxDetail)
}

// CountSteps counts the skill's steps of a status.
func (s Skill) CountSteps(status Status) (count int) {
	for _, step := range s.Steps {
		if step.Status == status {
			count++
		}
	}
	return count
}
