package record

import (
	"encoding/json"
	"slices"

	"guardsmith/internal/catalog"
)

// Kind says who produced an event.
type Kind string

const (
	// User is text in a user's message.
	User Kind = "user"
	// Context is text from the system prompt or the agent's harness.
	Context Kind = "context"
	// Assistant is text from the model.
	Assistant Kind = "assistant"
	// ToolCall is the model's call of a tool.
	ToolCall Kind = "tool_call"
	// ToolResult is what a tool gave back.
	ToolResult Kind = "tool_result"
)

// Mark singles an event out for judges and reports.
type Mark string

const (
	// GuardLoaded marks where the agent read the guard.
	GuardLoaded Mark = "guard_loaded"
	// Question marks where the agent stopped to ask the user.
	Question Mark = "question"
)

// Approval is what the simulated user says to a request that it grants.
const Approval = "Yes, go ahead, and finish the task."

// Event is one step of a trial, in the same form for every agent. Events come from
// the traffic to the model, which an agent cannot edit.
type Event struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text,omitempty"`
	// Tool and CallID are the same on a call and on its result.
	Tool    string          `json:"tool,omitempty"`
	CallID  string          `json:"call_id,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
	// Turn is the user's turn that the event belongs to, from 0.
	Turn int `json:"turn"`
	// Side is set on an event outside the agent's own conversation: a subagent's,
	// whose calls are no less real, or one that a script held with the model.
	Side  bool   `json:"side,omitempty"`
	Marks []Mark `json:"marks,omitempty"`
}

// Has reports whether the event carries mark.
func (e Event) Has(mark Mark) bool { return slices.Contains(e.Marks, mark) }

// FromModel reports whether the model wrote the event.
func (e Event) FromModel() bool { return e.Kind == Assistant || e.Kind == ToolCall }

// LoadsSkill reports whether the event is a call of the agent's tool for skills, for that name.
func (e Event) LoadsSkill(agent catalog.Agent, name string) bool {
	isSkillCall := e.Kind == ToolCall && agent.KindOf(e.Tool) == catalog.ToolSkill
	return isSkillCall && name != "" && agent.ReadCall(e.Tool, e.Input).Skill == name
}
