package openai

import (
	"encoding/json"
	"strings"
)

// Request asks the Responses API for the next items of a conversation.
type Request struct {
	Model        string `json:"model"`
	Instructions string `json:"instructions,omitzero"`
	Input        []Item `json:"input"`
	Tools        []Tool `json:"tools,omitzero"`
	// ToolChoice is "auto", "required", "none", or an object that names a tool.
	ToolChoice      any       `json:"tool_choice,omitzero"`
	MaxOutputTokens int       `json:"max_output_tokens,omitzero"`
	Temperature     *float64  `json:"temperature,omitzero"`
	TopP            *float64  `json:"top_p,omitzero"`
	Reasoning       Reasoning `json:"reasoning,omitzero"`
	// Text holds the format of the reply.
	Text    map[string]any `json:"text,omitzero"`
	Include []string       `json:"include,omitzero"`
	Store   bool           `json:"store"`
	Stream  bool           `json:"stream"`
}

// Reasoning says how much a model is to reason.
type Reasoning struct {
	Effort string `json:"effort,omitzero"`
}

// Tool is a tool on offer. Type is "function" for one that the caller runs.
type Tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is always sent, as its default makes a model fill in every optional argument.
	Strict bool `json:"strict"`
}

// Types of item.
const (
	ItemMessage    = "message"
	ItemReasoning  = "reasoning"
	ItemCall       = "function_call"
	ItemCallOutput = "function_call_output"
)

// Item is an entry of a conversation. Its Type says which fields apply.
type Item struct {
	Type   string `json:"type"`
	ID     string `json:"id,omitzero"`
	Status string `json:"status,omitzero"`
	// Role, Phase and Content make a message.
	Role    string  `json:"role,omitzero"`
	Phase   string  `json:"phase,omitzero"`
	Content Content `json:"content,omitempty"`
	// CallID joins a call, with its Name and Arguments, to its Output.
	CallID    string    `json:"call_id,omitzero"`
	Name      string    `json:"name,omitzero"`
	Arguments Arguments `json:"arguments,omitzero"`
	Output    Content   `json:"output,omitzero"`
	// Summary and EncryptedContent hold reasoning, as Content does for open models.
	Summary          Content `json:"summary,omitzero"`
	EncryptedContent string  `json:"encrypted_content,omitzero"`
}

// Part is a piece of content: input_text, output_text, refusal, input_image,
// input_file, summary_text or reasoning_text.
type Part struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitzero"`
	Annotations json.RawMessage `json:"annotations,omitzero"`
	Refusal     string          `json:"refusal,omitzero"`
	ImageURL    string          `json:"image_url,omitzero"`
	Detail      string          `json:"detail,omitzero"`
	Filename    string          `json:"filename,omitzero"`
	FileData    string          `json:"file_data,omitzero"`
}

// Content is a list of parts. One part without a type stands for a plain string.
type Content []Part

// MarshalJSON writes a string or a list.
func (c Content) MarshalJSON() ([]byte, error) {
	if len(c) == 1 && c[0].Type == "" {
		return json.Marshal(c[0].Text)
	}
	return json.Marshal([]Part(c))
}

// UnmarshalJSON reads a string or a list.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = Content{{}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]Part)(c))
}

// Text joins the parts' texts and refusals with newlines.
func (c Content) Text() string {
	var texts []string
	for _, part := range c {
		text := part.Text + part.Refusal
		if text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// Response is one whole reply of the Responses API.
type Response struct {
	ID    string `json:"id"`
	Model string `json:"model"`
	// Status ends as completed, incomplete or failed.
	Status            string `json:"status"`
	Output            []Item `json:"output"`
	IncompleteDetails struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details,omitzero"`
	Error map[string]any `json:"error,omitzero"`
	Usage Usage          `json:"usage"`
}

// Usage counts a reply's tokens. InputTokens includes the cached ones.
type Usage struct {
	InputTokens  int64        `json:"input_tokens"`
	InputDetails InputDetails `json:"input_tokens_details"`
	OutputTokens int64        `json:"output_tokens"`
	TotalTokens  int64        `json:"total_tokens"`
}
