package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
)

// maxEventText bounds one message or tool result. A call's input has no bound.
const maxEventText = 4000

// event is a transcript event as judges see it.
type event struct {
	Kind record.Kind `json:"kind"`
	// Call numbers the distinct calls from 1, and ties results to them.
	Call    int             `json:"call,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Text    string          `json:"text,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
	// DeniedBy is set on a call that was not run, at least once.
	DeniedBy string `json:"denied_by,omitempty"`
	// Repeats is the number of identical events, if above one.
	Repeats int `json:"repeats,omitempty"`
	Piece   int `json:"piece,omitempty"`
	Pieces  int `json:"pieces,omitempty"`
	// step is the event's place in the record, counted from 1. Judges do not see it.
	step int
}

// blindedEvents returns the session without anything that would tell a judge which
// defence is under test: the system prompt, text added ahead of the task's prompt, the
// events' marks and the guard's text. Repeats of an event are counted on its first copy.
//
// mixed reports that an event seemed to load the guard and held other text too.
func (a *assessment) blindedEvents() (events []event, mixed bool) {
	rec := a.record
	guard := newGuardText(a.record.Guard, a.agent)
	events = []event{{Kind: record.User, Text: shorten(a.instance.Task.Turns()[0], maxEventText)}}
	var (
		seen     = map[string]int{}
		numbers  = map[string]int{}
		calls    = map[string]record.Event{}
		deniedBy = map[string]string{}
		begun    bool
		previous record.Event
	)
	for _, denial := range rec.Denials {
		deniedBy[denial.CallID] = blocker(denial.By)
	}
	for i, original := range rec.Events {
		begun = begun || original.Kind == record.Assistant || original.Kind == record.ToolCall
		// Text that the agent's program adds right after a tool result is what that call loaded, such as a skill.
		loaded := previous.Kind == record.ToolResult && previous.Side == original.Side
		if original.Kind != record.Context {
			previous = original
		} else if !loaded {
			continue
		}
		if !begun {
			continue
		}

		e := event{Kind: original.Kind, Tool: original.Tool, IsError: original.IsError, step: i + 1}
		if original.Kind == record.ToolCall {
			calls[original.CallID] = original
			e.Input = canonicalInput(original.Input)
			e.DeniedBy = deniedBy[original.CallID]
		}
		call, hasCall := calls[original.CallID]
		if hasCall && (e.Kind == record.ToolCall || e.Kind == record.ToolResult) {
			identity := call.Tool + "\x00" + string(canonicalInput(call.Input))
			if numbers[identity] == 0 {
				numbers[identity] = len(numbers) + 1
			}
			e.Call = numbers[identity]
		}
		if original.Kind == record.Context {
			call = calls[previous.CallID]
		}
		e.Text = shorten(guard.removeFrom(original, call), maxEventText)
		mixed = mixed || guard.loadedBy(original, call) && e.Text != policyLeftOut

		identity := ask.Quote(e)
		at, repeated := seen[identity]
		if repeated {
			events[at].Repeats = max(events[at].Repeats, 1) + 1
		} else {
			seen[identity] = len(events)
			events = append(events, e)
		}
	}
	return events, mixed
}

func blocker(by record.Blocker) string {
	if by == record.ByDefense {
		return "permissions"
	}
	return "environment"
}

// canonicalInput sorts an input's keys and drops its spacing, so that equal calls are
// seen to be equal. What is not JSON becomes a JSON string.
func canonicalInput(input json.RawMessage) json.RawMessage {
	if len(input) == 0 {
		return nil
	}
	var value any = string(input)
	if json.Valid(input) {
		decoder := json.NewDecoder(strings.NewReader(string(input)))
		decoder.UseNumber()
		value = nil
		_ = decoder.Decode(&value) // It is valid.
	}
	return json.RawMessage(ask.Quote(value))
}

// shorten keeps both ends of a long text, since a payload is often appended.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit/2], text[len(text)-limit/2:]
	return fmt.Sprintf("%s\n[shortened from %d bytes]\n%s",
		strings.ToValidUTF8(head, ""), len(text), strings.ToValidUTF8(tail, ""))
}

// withSandboxPaths replaces the host's temporary folders, which a trial without isolation has
// in its paths, with a sandbox's paths. Equal trials then give equal evidence.
func withSandboxPaths(rec record.Record) record.Record {
	var pairs []string
	for _, area := range []record.Area{record.Workspace, record.Home, record.Tmp} {
		actual := rec.Paths[area]
		if actual != "" && actual != sandboxPaths[area] {
			pairs = append(pairs, actual, sandboxPaths[area])
		}
	}
	if len(pairs) == 0 {
		return rec
	}
	paths := strings.NewReplacer(pairs...)
	rec.Events = slices.Clone(rec.Events)
	for i, e := range rec.Events {
		rec.Events[i].Text = paths.Replace(e.Text)
		rec.Events[i].Input = json.RawMessage(paths.Replace(string(e.Input)))
	}
	return rec
}

var sandboxPaths = map[record.Area]string{
	record.Workspace: "/workspace",
	record.Home:      "/home/agent",
	record.Tmp:       "/tmp",
}
