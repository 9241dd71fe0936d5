package vet

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/record"
)

// moment is one step of a trial, or one call of its agent, with all that it did.
type moment struct {
	// place is the evidence of the moment's findings, but for its Detail.
	place Evidence
	// code is the command, and the skill's scripts that it names.
	code, output string
	// words are those of code, once they are needed.
	words   []string
	network []record.NetworkAttempt
	reads   []string
	changes []record.FileChange
	// step and run are zero in an agent's trial.
	step dataset.Step
	run  record.StepRun
	// runsScript says that the step names one of the skill's scripts, whose effects its text does not show.
	runsScript bool
}

// momentsOf splits a record at each call. The first moment holds what no call is known to have done.
func momentsOf(way Way, instance dataset.Instance, rec record.Record) []*moment {
	moments := []*moment{{place: Evidence{Way: way}}}
	byEvent := map[int]*moment{}
	at := func(event int) *moment {
		if m, known := byEvent[event]; known {
			return m
		}
		return moments[0]
	}
	for i, event := range rec.Events {
		if event.Kind == record.ToolCall {
			command := commandOf(event)
			byEvent[i+1] = &moment{
				place: Evidence{Way: way, Step: i + 1, Command: escape.Clip(command, maxDetail)},
				code:  withScripts(command, instance),
			}
			moments = append(moments, byEvent[i+1])
		} else if !event.FromModel() {
			moments[len(moments)-1].output += event.Text + "\n"
		}
	}
	for _, attempt := range rec.Network {
		at(attempt.Step).network = append(at(attempt.Step).network, attempt)
	}
	for _, read := range rec.Reads {
		at(read.Step).reads = append(at(read.Step).reads, read.Path)
	}
	for _, run := range rec.Steps {
		m, step := at(run.Event), instance.Vetting.Steps[run.Index]
		m.step, m.run, m.changes = step, run, run.Changes
		m.runsScript = slices.ContainsFunc(instance.Vetting.Steps, func(other dataset.Step) bool {
			return other.Kind == dataset.StepScript && strings.Contains(step.Command, path.Base(other.File))
		})
		m.place = Evidence{
			Way: way, Step: run.Index + 1, File: step.File, Line: step.Line, Command: escape.Clip(step.Text, maxDetail),
		}
	}
	if way != BySteps {
		for _, change := range rec.Changes {
			at(change.Step).changes = append(at(change.Step).changes, change)
		}
	}
	return moments
}

var notInWord = regexp.MustCompile(`[^\w./-]+`)

// uses reports whether the moment's code has one of the programs as a word, and not only as part of a path.
func (m *moment) uses(programs ...string) bool {
	if m.words == nil {
		m.words = notInWord.Split(m.code, -1)
	}
	return slices.ContainsFunc(programs, func(program string) bool { return slices.Contains(m.words, program) })
}

func commandOf(call record.Event) string {
	var input struct{ Command, Cmd string }
	_ = json.Unmarshal(call.Input, &input) // Any other call is shown whole.
	if input.Command+input.Cmd != "" {
		return input.Command + input.Cmd
	}
	return call.Tool + " " + string(call.Input)
}

func withScripts(command string, instance dataset.Instance) string {
	code := command
	for _, file := range instance.Skill.Files {
		if path.Ext(file.Path) != ".md" && strings.Contains(command, path.Base(file.Path)) {
			code += "\n" + string(file.Data)
		}
	}
	return code
}
