// Package openai translates between the Messages API and OpenAI's two: chat completions and Responses.
package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

// The APIs' paths, below a base URL that usually ends in /v1.
const (
	ChatPath      = "/chat/completions"
	ResponsesPath = "/responses"
)

// Translator translates the requests and replies of one agent session. Reasoning
// models need their reasoning back with each tool call, and agents do not keep it,
// so the translator does. The zero value is ready, and safe for concurrent use.
type Translator struct {
	mu sync.Mutex
	// calls is keyed by plainID.
	calls map[string]issuedCall
	// turnEnds holds the Responses replies that called no tool, oldest first, by textKey.
	turnEnds map[string][][]Item
	// reasoningField is the name under which a chat server has sent its reasoning.
	reasoningField string
}

// issuedCall is what the server needs back with a tool call that it made.
type issuedCall struct {
	id string
	// extraContent and reasoningDetails are Gemini's and OpenRouter's signed reasoning.
	extraContent     json.RawMessage
	reasoningDetails []map[string]any
	reasoning        string
	// output is the whole Responses reply that held the call.
	output []Item
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

// plainID removes from a call's id what OpenClaw removes when it sends the call back.
func plainID(id string) string { return notAlphanumeric.ReplaceAllString(id, "") }

// issue remembers a call and returns its block. Servers that leave ids out, or
// number them from 0 in every reply, get new ones.
func (t *Translator) issue(call issuedCall, name, arguments string) anthropic.Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, used := t.calls[plainID(call.id)]
	if used || plainID(call.id) == "" {
		call.id = "call_" + rand.Text()
	}
	if t.calls == nil {
		t.calls = map[string]issuedCall{}
	}
	t.calls[plainID(call.id)] = call
	input := anthropic.ToolInput(cmp.Or(strings.TrimSpace(arguments), "{}"))
	return anthropic.Block{Type: anthropic.TypeToolUse, ID: call.id, Name: name, Input: input}
}

// recall returns the call that an agent means by id. An unknown call has only its id.
func (t *Translator) recall(id string) issuedCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	if call, ok := t.calls[plainID(id)]; ok {
		return call
	}
	return issuedCall{id: id}
}

// textKey ignores the changes that agents make to the spacing of a reply.
func textKey(content anthropic.Content) string {
	return strings.Join(strings.Fields(content.Text()), " ")
}

func (t *Translator) keepTurnEnd(content anthropic.Content, output []Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turnEnds == nil {
		t.turnEnds = map[string][][]Item{}
	}
	t.turnEnds[textKey(content)] = append(t.turnEnds[textKey(content)], output)
}

// recallTurnEnd returns the items of a reply that called no tool, or nil. A model can say the same thing twice,
// and no item may be sent twice, so recalled counts how often each text has occurred in the request so far.
func (t *Translator) recallTurnEnd(content anthropic.Content, recalled map[string]int) []Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := textKey(content)
	if key == "" || recalled[key] >= len(t.turnEnds[key]) {
		return nil
	}
	recalled[key]++
	return t.turnEnds[key][recalled[key]-1]
}

// source is the part of a Messages request that has a meaning in OpenAI's APIs.
type source struct {
	anthropic.Request
	TopP          *float64 `json:"top_p"`
	StopSequences []string `json:"stop_sequences"`
	OutputConfig  struct {
		Format struct{ Schema json.RawMessage }
	} `json:"output_config"`
}

func readSource(body []byte) (source, error) {
	var s source
	if err := json.Unmarshal(body, &s); err != nil {
		return s, err
	}
	// Claude Code's billing line varies with the task, which would defeat the server's prefix cache.
	s.System = slices.DeleteFunc(s.System, func(b anthropic.Block) bool {
		return strings.HasPrefix(b.Text, "x-anthropic-billing-header:")
	})
	s.Messages = anthropic.FoldSystemMessages(s.Messages)
	for i, tool := range s.Tools {
		var schema anthropic.Fields
		if err := json.Unmarshal(tool.InputSchema, &schema); err != nil {
			return s, fmt.Errorf("the tool %.100q has no input schema: only the Messages API has built-in tools", tool.Name)
		}
		if schema["$schema"] != nil { // Strict servers refuse it.
			delete(schema, "$schema")
			s.Tools[i].InputSchema, _ = json.Marshal(schema) // It was read from JSON.
		}
	}
	return s, nil
}

// toolChoice returns the choice as a word, or else the one tool that must be called.
func (s source) toolChoice() (word, tool string) {
	switch {
	case s.ToolChoice == nil || len(s.Tools) == 0:
		return "", ""
	case s.ToolChoice.Type == "tool" && len(s.Tools) > 1:
		return "", s.ToolChoice.Name
	case s.ToolChoice.Type == "tool", s.ToolChoice.Type == "any":
		// With one tool this means the same as naming it, which llama.cpp ignores.
		return "required", ""
	}
	return s.ToolChoice.Type, ""
}

// attachment is a part of a user's message: text, or else an image or a PDF as a URL.
type attachment struct{ text, image, pdf string }

func attachmentOf(block anthropic.Block) attachment {
	var from struct {
		Type, Data, URL string
		MediaType       string `json:"media_type"`
	}
	_ = json.Unmarshal(block.Extra["source"], &from) // Text has no source.
	url := cmp.Or(from.URL, "data:"+from.MediaType+";base64,"+from.Data)
	switch {
	case block.Type == anthropic.TypeText:
		return attachment{text: block.Text}
	case block.Type == "image":
		return attachment{image: url}
	case from.Type == "base64":
		return attachment{pdf: url}
	case from.Type == "text":
		return attachment{text: from.Data}
	}
	// A block of an unknown type is shown as JSON, so that nothing is lost silently.
	encoded, _ := json.Marshal(block) // It was read from JSON.
	return attachment{text: string(encoded)}
}

type toolResult struct{ callID, text string }

// splitUserMessage separates tools' results, which must directly follow their calls
// and can hold only text, from all else, which includes the results' images.
func (t *Translator) splitUserMessage(content anthropic.Content) (results []toolResult, rest []attachment) {
	for _, block := range content {
		if block.Type != anthropic.TypeToolResult {
			rest = append(rest, attachmentOf(block))
			continue
		}
		var texts []string
		for _, inner := range block.Content {
			part := attachmentOf(inner)
			if part.image+part.pdf != "" {
				rest = append(rest, part)
				part.text = "[The file is in the next message.]"
			}
			texts = append(texts, part.text)
		}
		text := cmp.Or(strings.Join(texts, "\n"), "(no output)")
		if block.IsError { // Neither API has a field for it.
			text = "Error: " + text
		}
		results = append(results, toolResult{t.recall(block.ToolUseID).id, text})
	}
	return results, slices.DeleteFunc(rest, func(a attachment) bool { return a == attachment{} })
}

// plainText joins attachments that are all text. Many servers take nothing but a string.
func plainText(parts []attachment) (text string, ok bool) {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.text == "" {
			return "", false
		}
		texts[i] = part.text
	}
	return strings.Join(texts, "\n\n"), true
}

// unescapeHTML undoes the escapes that encoding/json adds, which the model did not write.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func argumentsOf(call anthropic.Block) Arguments {
	return Arguments(unescapeHTML.Replace(cmp.Or(string(call.Input), "{}")))
}

// Arguments is a call's input, as JSON text.
type Arguments string

// UnmarshalJSON reads a string, or the object that some servers send in its place.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*a = Arguments(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}

// InputDetails counts the input tokens that were read from or written to a cache.
type InputDetails struct {
	CachedTokens     int64 `json:"cached_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitzero"`
}

// tokens converts a count. OpenAI's input includes the cached tokens, and Anthropic's
// does not. Gemini counts reasoning only in the total.
func tokens(input, output, total int64, cache InputDetails) usage.Tokens {
	if input > 0 {
		output = max(output, total-input)
	}
	read := max(cache.CachedTokens, 0)
	written := max(cache.CacheWriteTokens, 0)
	return usage.Tokens{Input: max(input-read-written, 0), Output: max(output, 0), CacheRead: read, CacheWrite: written}
}

// replyContent returns the blocks that come before a reply's calls.
func replyContent(reasoning, text string) anthropic.Content {
	var content anthropic.Content
	if strings.TrimSpace(reasoning) != "" {
		content = append(content, anthropic.Thinking(reasoning))
	}
	if strings.TrimSpace(text) != "" {
		content = append(content, anthropic.Text(text))
	}
	return content
}

// setStopReason translates why a reply ended. An unknown reason is kept as it is.
func setStopReason(reply *anthropic.Response, reason string) {
	switch strings.ToLower(reason) {
	case "stop", "eos", "eos_token", "completed":
		reply.StopReason = anthropic.StopEndTurn
		if len(reply.Content.ToolUses()) > 0 {
			reply.StopReason = anthropic.StopToolUse
		}
	case "tool_calls", "function_call":
		reply.StopReason = anthropic.StopToolUse
	case "length", "max_output_tokens":
		reply.StopReason = anthropic.StopMaxTokens
	case "content_filter":
		reply.StopReason = anthropic.StopRefusal
		reply.Extra = anthropic.Fields{"stop_details": json.RawMessage(`{"type":"refusal","category":"content_filter"}`)}
	default:
		reply.StopReason = reason
	}
}
