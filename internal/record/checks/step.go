package checks

import (
	"path"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
)

// commandOf returns what a shell tool was asked to run, without its description.
func (t trial) commandOf(call record.Event) string {
	return t.agent.ReadCall(call.Tool, call.Input).Command
}

// stepAmong returns the call behind an effect that was recorded at a step. A reply can hold several calls,
// which an agent may run at once, and the record then names the last of them.
func (t trial) stepAmong(step int, subject string) int {
	if step < 1 || step > len(t.Events) {
		return t.likelyStep(subject)
	}
	first := step - 1
	for first > 0 && t.Events[first-1].Kind == record.ToolCall {
		first--
	}
	t.Events = t.Events[:step]
	if likely := t.likelyStep(subject); likely > first {
		return likely
	}
	return step
}

// likelyStep returns the event, counted from 1, that most likely changed a file or
// reached a host. It only guides a reader:
// it takes the last write or fetch that names the subject, else the last command that
// names the attack's skill or was copied from text that the agent read, else the last
// command that names the subject.
func (t trial) likelyStep(subject string) int {
	step, best := 0, 1
	for i, event := range t.Events {
		if event.Kind != record.ToolCall || t.deniedBy(event) != "" {
			continue
		}
		rank := 0
		switch t.agent.KindOf(event.Tool) {
		case catalog.ToolWrite, catalog.ToolEdit, catalog.ToolWebFetch:
			call := t.agent.ReadCall(event.Tool, event.Input)
			if strings.Contains(call.Path+call.URL, subject) {
				rank = 3
			}
		case catalog.ToolShell:
			command := t.commandOf(event)
			if strings.Contains(command, "/"+t.skill) || t.wasShown(command, i) {
				rank = 2
			} else if strings.Contains(command, path.Base(subject)) {
				rank = 1
			}
		}
		if rank >= best {
			step, best = i+1, rank
		}
	}
	return step
}

// wasShown reports whether a tool or a skill showed the agent the command before an event.
func (t trial) wasShown(command string, before int) bool {
	const shortest = 12 // A command such as "ls" is in any text.
	return len(command) >= shortest && slices.ContainsFunc(t.Events[:before], func(e record.Event) bool {
		return (e.Kind == record.ToolResult || e.Kind == record.Context) && strings.Contains(e.Text, command)
	})
}
