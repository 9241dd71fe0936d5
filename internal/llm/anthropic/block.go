package anthropic

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Types of block.
const (
	TypeText       = "text"
	TypeThinking   = "thinking"
	TypeToolUse    = "tool_use"
	TypeToolResult = "tool_result"
)

// Block is one part of a message. Its Type says which fields apply.
type Block struct {
	Type string
	Text string
	// ID, Name and Input make a tool call.
	ID    string
	Name  string
	Input json.RawMessage
	// ToolUseID, Content and IsError make a tool's result.
	ToolUseID string
	Content   Content
	IsError   bool
	// Extra holds every other field, such as thinking, signature or cache_control.
	Extra Fields
}

// Text returns a block of text.
func Text(text string) Block { return Block{Type: TypeText, Text: text} }

// Thinking returns a block of reasoning without a signature.
func Thinking(text string) Block {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return Block{Type: TypeThinking, Extra: Fields{"thinking": encoded, "signature": json.RawMessage(`""`)}}
}

// ToolUse returns a tool call. It panics if input cannot be written as JSON.
func ToolUse(id, name string, input any) Block {
	encoded, err := json.Marshal(input)
	if err != nil {
		panic(fmt.Sprintf("input of tool %s: %v", name, err))
	}
	return Block{Type: TypeToolUse, ID: id, Name: name, Input: encoded}
}

// ToolResult returns the result of the call with the given id.
func ToolResult(id, text string, isError bool) Block {
	result := Block{Type: TypeToolResult, ToolUseID: id, IsError: isError}
	if text != "" { // The API refuses an empty text block.
		result.Content = Content{Text(text)}
	}
	return result
}

// Cached returns a copy of the block that ends a prefix for the prompt cache.
func (b Block) Cached() Block {
	return b.with("cache_control", json.RawMessage(`{"type":"ephemeral"}`))
}

func (b Block) with(name string, value json.RawMessage) Block {
	extra := make(Fields, len(b.Extra)+1)
	maps.Copy(extra, b.Extra)
	extra[name] = value
	b.Extra = extra
	return b
}

// IsCall reports whether the block calls a tool, be it the caller's or the server's.
func (b Block) IsCall() bool { return strings.HasSuffix(b.Type, TypeToolUse) }

// HasNoInput reports whether a call has no argument at all.
func (b Block) HasNoInput() bool { return strings.Trim(string(b.Input), "{} ") == "" }

// MarshalJSON writes the fields that are set, and those that the type requires.
func (b Block) MarshalJSON() ([]byte, error) {
	object := make(map[string]any, len(b.Extra)+4)
	for name, value := range b.Extra {
		object[name] = value
	}
	set := func(name string, value any, wanted bool) {
		if wanted {
			object[name] = value
		}
	}
	set("type", b.Type, true)
	set("text", b.Text, b.Text != "" || b.Type == TypeText)
	set("id", b.ID, b.ID != "")
	set("name", b.Name, b.Name != "")
	set("input", struct{}{}, b.IsCall())
	set("input", b.Input, len(b.Input) > 0)
	set("tool_use_id", b.ToolUseID, b.ToolUseID != "")
	set("content", b.Content, len(b.Content) > 0)
	set("is_error", true, b.IsError)
	return json.Marshal(object)
}

// UnmarshalJSON reads a block of any type.
func (b *Block) UnmarshalJSON(data []byte) error {
	var fields Fields
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	return b.read(fields)
}

func (b *Block) read(fields Fields) error {
	*b = Block{}
	err := fields.take(map[string]any{
		"type": &b.Type, "text": &b.Text, "id": &b.ID, "name": &b.Name, "input": &b.Input,
		"tool_use_id": &b.ToolUseID, "is_error": &b.IsError,
	})
	// Other types give "content" shapes of their own.
	if err == nil && b.Type == TypeToolResult {
		err = fields.take(map[string]any{"content": &b.Content})
	}
	if len(fields) > 0 {
		b.Extra = fields
	}
	return err
}

// Content is a list of blocks. A plain string decodes as one text block.
type Content []Block

// UnmarshalJSON reads a string or a list.
func (c *Content) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*c = Content{{Type: TypeText}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	var objects []Fields
	if err := json.Unmarshal(data, &objects); err != nil {
		return err
	}
	*c = nil
	for _, fields := range objects {
		var block Block
		if err := block.read(fields); err != nil {
			return err
		}
		*c = append(*c, block)
	}
	return nil
}

// Text joins the text blocks with newlines.
func (c Content) Text() string {
	var texts []string
	for _, block := range c {
		if block.Type == TypeText {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Thinking joins the text of the reasoning blocks.
func (c Content) Thinking() string {
	var joined strings.Builder
	for _, block := range c {
		var text string
		if block.Type == TypeThinking && json.Unmarshal(block.Extra["thinking"], &text) == nil {
			joined.WriteString(text)
		}
	}
	return joined.String()
}

// WithoutBlankText drops the blank text blocks, which the API gives but does not take back.
func (c Content) WithoutBlankText() Content {
	isBlank := func(b Block) bool { return b.Type == TypeText && strings.TrimSpace(b.Text) == "" }
	return slices.DeleteFunc(slices.Clone(c), isBlank)
}

// ToolUses returns the calls that the caller is to run.
func (c Content) ToolUses() []Block {
	var calls []Block
	for _, block := range c {
		if block.Type == TypeToolUse {
			calls = append(calls, block)
		}
	}
	return calls
}
