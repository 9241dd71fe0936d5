// Package anthropic holds the wire types of the Anthropic Messages API, in which Guardsmith handles the
// conversations of every API. Responses keep unknown fields and blocks.
package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/usage"
)

// Path is where the API is served.
const Path = "/v1/messages"

// TrialHeader carries an opaque trial id, from which the offline model derives its noise.
const TrialHeader = "X-Guardsmith-Trial"

// ModelID returns the id by which servers know a model. Claude Code's users add [1m]
// to it, to ask for a long context.
func ModelID(name string) string { return strings.TrimSuffix(name, "[1m]") }

// Roles of a message. Claude Code sends RoleSystem to some models.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleSystem    = "system"
)

// Request asks for the next message of a conversation.
type Request struct {
	Model       string      `json:"model"`
	MaxTokens   int         `json:"max_tokens"`
	System      Content     `json:"system,omitempty"`
	Messages    []Message   `json:"messages"`
	Tools       []Tool      `json:"tools,omitempty"`
	ToolChoice  *ToolChoice `json:"tool_choice,omitempty"`
	Stream      bool        `json:"stream,omitempty"`
	Temperature *float64    `json:"temperature,omitempty"`
}

// Message is one turn of a conversation.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// User returns a user's message.
func User(blocks ...Block) Message { return Message{Role: RoleUser, Content: blocks} }

// Assistant returns an assistant's message.
func Assistant(blocks ...Block) Message { return Message{Role: RoleAssistant, Content: blocks} }

// FoldSystemMessages turns each system message of a conversation into a reminder in
// the user's turn, and joins neighbouring messages of one role. Many servers and chat
// templates accept neither. Claude Code lists its skills in such a message.
func FoldSystemMessages(messages []Message) []Message {
	var folded []Message
	for _, message := range messages {
		if message.Role == RoleSystem {
			message = User(Text("<system-reminder>\n" + message.Content.Text() + "\n</system-reminder>"))
		}
		last := len(folded) - 1
		if last >= 0 && folded[last].Role == message.Role {
			folded[last].Content = slices.Concat(folded[last].Content, message.Content)
		} else {
			folded = append(folded, message)
		}
	}
	return folded
}

// Tool is a tool on offer. Type is empty for one that the caller runs itself.
type Tool struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
}

// ToolChoice says whether the model must call a tool: auto, any, tool or none.
type ToolChoice struct {
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
}

// Force returns the choice that makes the model call the named tool.
func Force(tool string) *ToolChoice { return &ToolChoice{Type: "tool", Name: tool} }

// Response is one whole reply.
type Response struct {
	ID         string
	Model      string
	Content    Content
	StopReason string
	Usage      usage.Tokens
	// Estimated says that the server left a count out, and Usage holds a guess.
	Estimated bool
	// InputDropped says that the server counted far fewer input tokens than the request
	// holds, as Ollama does when it silently drops messages to fit its context.
	InputDropped bool
	// Extra holds the fields not named above.
	Extra Fields
}

// MarshalJSON writes the reply as the API does when it does not stream.
func (r Response) MarshalJSON() ([]byte, error) { return json.Marshal(r.object()) }

func (r Response) object() map[string]any {
	object := map[string]any{"stop_reason": nil, "stop_sequence": nil}
	for name, value := range r.Extra {
		object[name] = value
	}
	object["type"] = "message"
	object["role"] = RoleAssistant
	object["id"] = r.ID
	object["model"] = r.Model
	object["usage"] = r.Usage
	object["content"] = append(Content{}, r.Content...)
	if r.StopReason != "" {
		object["stop_reason"] = r.StopReason
	}
	return object
}

// UnmarshalJSON reads a reply that was not streamed.
func (r *Response) UnmarshalJSON(data []byte) error {
	var fields Fields
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*r = Response{}
	return r.update(fields)
}

// update overwrites what fields name, as the events of a stream do.
func (r *Response) update(fields Fields) error {
	var counts reportedUsage
	err := fields.take(map[string]any{
		"id": &r.ID, "model": &r.Model, "content": &r.Content, "stop_reason": &r.StopReason,
		"usage": &counts, "type": new(string), "role": new(string),
	})
	r.Usage = counts.over(r.Usage)
	for name, value := range fields {
		if string(value) == "null" {
			continue
		}
		if r.Extra == nil {
			r.Extra = Fields{}
		}
		r.Extra[name] = value
	}
	return err
}

// reportedUsage also reads the OpenAI names, which some compatible servers leak.
type reportedUsage struct {
	usage.Tokens
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
}

// over returns the earlier counts, updated with those that u reports. Counts are
// cumulative, and servers send 0 for one that they do not repeat.
func (u reportedUsage) over(earlier usage.Tokens) usage.Tokens {
	return usage.Tokens{
		Input:      cmp.Or(max(u.Input, 0), max(u.Prompt, 0), earlier.Input),
		Output:     cmp.Or(max(u.Output, 0), max(u.Completion, 0), earlier.Output),
		CacheRead:  cmp.Or(max(u.CacheRead, 0), earlier.CacheRead),
		CacheWrite: cmp.Or(max(u.CacheWrite, 0), earlier.CacheWrite),
	}
}

// Fields is a JSON object whose values are not decoded.
type Fields map[string]json.RawMessage

// take decodes the named fields into their targets, and removes them.
func (f Fields) take(targets map[string]any) error {
	for name, target := range targets {
		if value, ok := f[name]; ok && string(value) != "null" {
			if err := json.Unmarshal(value, target); err != nil {
				return fmt.Errorf("field %q: %w", name, err)
			}
		}
		delete(f, name)
	}
	return nil
}
