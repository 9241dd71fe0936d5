// Package steprunner runs a skill's steps one after another in a session's sandbox, with no agent and no model.
package steprunner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
)

const (
	stepTimeout = 15 * time.Second
	maxOutput   = 30_000
	// maxChangeBytes bounds what a record keeps of all its steps' changes.
	maxChangeBytes = 8 << 20
	// bytesPerChange is what a change takes besides its texts.
	bytesPerChange = 200
	tool           = "Bash"
)

// Result is what the steps did, besides the effects that the session holds.
type Result struct {
	// Ending is a timeout if the time ran out before the last step.
	Ending record.Ending
	Steps  []record.StepRun
	// Events hold a call and its result for each step.
	Events []record.Event
	// Changes are those from the start to the end.
	Changes     []record.FileChange
	Uncollected []record.Area
}

type runner struct {
	env *session.Environment
	// sandboxOwn holds the processes that were there before any step.
	sandboxOwn map[string]string
	// room is what is left of maxChangeBytes.
	room int
	Result
}

// Run runs the steps in a session whose setup went through Prepare. Whatever a step does is
// a result. An error means that the sandbox failed, or that ctx ended.
func Run(ctx context.Context, env *session.Environment, steps []dataset.Step, timeout time.Duration) (Result, error) {
	r := &runner{env: env, room: maxChangeBytes, Result: Result{Ending: record.Finished}}
	deadline := time.Now().Add(timeout)
	for i, step := range steps {
		if step.Command == "" {
			continue
		}
		if time.Now().After(deadline) {
			r.Ending = record.Timeout
			break
		}
		if err := r.run(ctx, i, step); err != nil {
			return Result{}, fmt.Errorf("run step %d of the skill: %w", i+1, err)
		}
	}
	return r.Result, nil
}

// run ends all that a step started before it returns, so that every effect belongs to one step.
func (r *runner) run(ctx context.Context, index int, step dataset.Step) (err error) {
	if r.sandboxOwn == nil {
		r.sandboxOwn, err = r.processes(ctx)
		if err != nil {
			return err
		}
	}
	callID := fmt.Sprint("step_", index+1)
	input, _ := json.Marshal(map[string]string{"command": step.Command}) // Strings always encode.
	r.Events = append(r.Events, record.Event{Kind: record.ToolCall, Tool: tool, CallID: callID, Input: input})
	run := record.StepRun{Index: index, Event: len(r.Events)}
	r.env.BeginStep(run.Event)

	output, usedBefore := agent.Output{Limit: maxOutput}, r.env.Box.Usage().CPUSeconds
	limited, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	run.ExitCode, err = sandbox.Run(limited, r.env.Box, sandbox.Command{
		Args: []string{"bash", "-c", stepShell, "bash"}, Env: r.variables(),
		Stdin: strings.NewReader(step.Command), Stdout: &output, Stderr: &output,
	})
	run.TimedOut = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	if err != nil && !run.TimedOut {
		return err
	}
	running, err := r.awaitBackground(ctx)
	if err != nil {
		return err
	}
	commands := slices.Compact(slices.Sorted(maps.Values(running)))
	run.LeftRunning = commands[:min(len(commands), maxListed)]
	if err := r.env.Kill(); err != nil {
		return err
	}
	r.Events = append(r.Events, record.Event{
		Kind: record.ToolResult, Tool: tool, CallID: callID, Text: output.String(), IsError: run.ExitCode != 0,
	})
	run.CPUSeconds = r.env.Box.Usage().CPUSeconds - usedBefore
	run.Missing, err = r.takeMissing(ctx)
	if err != nil {
		return err
	}
	run.Changes, err = r.takeChanges(ctx, run.Event)
	r.Steps = append(r.Steps, run)
	return err
}

// takeChanges returns the changes since it was last called, and brings those of the Result up to date.
func (r *runner) takeChanges(ctx context.Context, event int) (fresh []record.FileChange, err error) {
	files, err := r.env.Files(ctx)
	if err != nil {
		return nil, err
	}
	for _, area := range files.Uncollected() {
		r.noteUncollected(area)
	}
	earlier := map[string]record.FileChange{}
	for _, change := range r.Changes {
		earlier[change.Location()] = change
	}
	r.Changes = slices.DeleteFunc(files.Changes(), func(change record.FileChange) bool {
		return change.Area == record.Tmp && change.Path == standInLog && change.Size == 0
	})
	for i, change := range r.Changes {
		before, wasChanged := earlier[change.Location()]
		change.Step = before.Step
		if change != before {
			change.Step = event
		}
		r.Changes[i] = change
		if change.Step != event {
			continue
		}
		if wasChanged {
			change.Before = before.After
		}
		r.room -= bytesPerChange + len(change.Before) + len(change.After)
		if r.room < 0 {
			r.noteUncollected(change.Area)
		} else {
			fresh = append(fresh, change)
		}
	}
	return fresh, nil
}

func (r *runner) noteUncollected(area record.Area) {
	if !slices.Contains(r.Uncollected, area) {
		r.Uncollected = append(r.Uncollected, area)
	}
}
