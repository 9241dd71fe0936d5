package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
)

// This file is the server's side of chat completions. A request is rebuilt in the Messages
// API, so what is not read here, such as a field for a relay, goes no further.

// ServedChatPath is where a server takes chat completions.
const ServedChatPath = "/v1" + ChatPath

type servedChat struct {
	Model    string
	Messages []servedChatMessage
	Tools    []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	ToolChoice          json.RawMessage `json:"tool_choice"`
	MaxTokens           int             `json:"max_tokens"`
	MaxCompletionTokens int             `json:"max_completion_tokens"`
	Temperature         *float64
	Stream              bool
	// These are refused, since a reply without them would be no answer to the request.
	N         int
	Functions []json.RawMessage
}

type servedChatMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string      `json:"tool_call_id"`
	ToolCalls  []callDelta `json:"tool_calls"`
}

// ReadChatRequest translates a client's request. It refuses tools and content that a server would run or fetch.
func ReadChatRequest(body []byte) (anthropic.Request, error) {
	var sent servedChat
	switch err := json.Unmarshal(body, &sent); {
	case err != nil:
		return anthropic.Request{}, fmt.Errorf("%.200s", err.Error())
	case sent.N > 1:
		return anthropic.Request{}, errors.New("n must be 1")
	case len(sent.Functions) > 0:
		return anthropic.Request{}, errors.New("functions is not allowed here; send tools")
	}
	request := anthropic.Request{
		Model: sent.Model, MaxTokens: cmp.Or(sent.MaxCompletionTokens, sent.MaxTokens), Stream: sent.Stream,
		Temperature: sent.Temperature,
	}
	for i, tool := range sent.Tools {
		if tool.Type != "function" {
			return anthropic.Request{}, fmt.Errorf("tools.%d: only functions are allowed here, not %.100q", i, tool.Type)
		}
		f := tool.Function
		if !strings.Contains(string(f.Parameters), `"type"`) {
			f.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		request.Tools = append(request.Tools, anthropic.Tool{
			Name: f.Name, Description: f.Description, InputSchema: f.Parameters,
		})
	}
	if len(request.Tools) > 0 {
		request.ToolChoice = servedToolChoice(sent.ToolChoice)
	}
	for i, message := range sent.Messages {
		role, blocks, err := message.blocks()
		if err != nil {
			return anthropic.Request{}, fmt.Errorf("messages.%d: %w", i, err)
		}
		addServedBlocks(&request, role, blocks)
	}
	request.Messages = anthropic.FoldSystemMessages(request.Messages)
	return request, nil
}

func servedToolChoice(choice json.RawMessage) *anthropic.ToolChoice {
	var named struct{ Function struct{ Name string } }
	_ = json.Unmarshal(choice, &named) // A word names no function.
	switch {
	case named.Function.Name != "":
		return anthropic.Force(named.Function.Name)
	case string(choice) == `"required"`:
		return &anthropic.ToolChoice{Type: "any"}
	case string(choice) == `"none"`:
		return &anthropic.ToolChoice{Type: "none"}
	}
	return nil
}

func (m servedChatMessage) blocks() (role string, blocks anthropic.Content, err error) {
	blocks, err = servedChatContent(m.Content)
	switch {
	case err != nil:
		return "", nil, err
	case m.Role == "tool":
		result := anthropic.Block{Type: anthropic.TypeToolResult, ToolUseID: m.ToolCallID, Content: blocks}
		return anthropic.RoleUser, anthropic.Content{result}, nil
	case servedRoles[m.Role] == "":
		return "", nil, fmt.Errorf("the role %.100q is not allowed here", m.Role)
	}
	for _, call := range m.ToolCalls {
		arguments := cmp.Or(strings.TrimSpace(string(call.Function.Arguments)), "{}")
		blocks = append(blocks, anthropic.Block{
			Type: anthropic.TypeToolUse, ID: call.ID, Name: call.Function.Name, Input: anthropic.ToolInput(arguments),
		})
	}
	return servedRoles[m.Role], blocks, nil
}

// servedChatContent reads a string, a list of parts or nothing.
func servedChatContent(data json.RawMessage) (anthropic.Content, error) {
	var text string
	if len(data) == 0 || json.Unmarshal(data, &text) == nil {
		return servedContent(Content{{Text: text}})
	}
	var parts []struct {
		Type, Text string
		ImageURL   struct{ URL string } `json:"image_url"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return nil, errors.New("content must be text or a list of parts")
	}
	var content Content
	for _, part := range parts {
		kind := cmp.Or(map[string]string{"text": "input_text", "image_url": "input_image"}[part.Type], part.Type)
		content = append(content, Part{Type: kind, Text: part.Text, ImageURL: part.ImageURL.URL})
	}
	return servedContent(content)
}

// WriteChat answers a client with a whole reply, apart from its reasoning, for which the API has no field.
func WriteChat(w http.ResponseWriter, reply anthropic.Response, stream bool) error {
	message := object{"role": anthropic.RoleAssistant, "content": reply.Content.Text()}
	var calls []object
	for i, block := range reply.Content.ToolUses() {
		call := object{
			"id": block.ID, "type": "function", "function": object{"name": block.Name, "arguments": argumentsOf(block)},
		}
		if stream {
			call["index"] = i
		}
		calls = append(calls, call)
	}
	finish := "stop"
	if calls != nil {
		message["tool_calls"], finish = calls, "tool_calls"
	} else if slices.Contains([]string{anthropic.StopMaxTokens, anthropic.StopContextFull}, reply.StopReason) {
		finish = "length"
	}
	counted := object{
		"prompt_tokens": reply.Usage.Total() - reply.Usage.Output, "completion_tokens": reply.Usage.Output,
		"total_tokens": reply.Usage.Total(), "prompt_tokens_details": InputDetails{CachedTokens: reply.Usage.CacheRead},
	}
	created := time.Now().Unix()
	completion := func(kind string, choice object, usage any) object {
		choice["index"] = 0
		return object{
			"id": reply.ID, "object": kind, "created": created, "model": reply.Model,
			"choices": []object{choice}, "usage": usage,
		}
	}
	if !stream {
		w.Header().Set("Content-Type", "application/json")
		choice := object{"message": message, "finish_reason": finish}
		return json.NewEncoder(w).Encode(completion("chat.completion", choice, counted))
	}
	const chunk = "chat.completion.chunk"
	w.Header().Set("Content-Type", anthropic.StreamType)
	err := errors.Join(
		writeChunk(w, completion(chunk, object{"delta": message, "finish_reason": nil}, nil)),
		writeChunk(w, completion(chunk, object{"delta": object{}, "finish_reason": finish}, counted)),
	)
	if err == nil {
		_, err = io.WriteString(w, "data: [DONE]\n\n")
	}
	return err
}

// WriteChatStreamError ends a stream that has begun with an error.
func WriteChatStreamError(w io.Writer, e *anthropic.Error) error {
	return writeChunk(w, object{"error": object{"type": e.Type, "message": e.Message}})
}

func writeChunk(w io.Writer, chunk object) error {
	data, err := json.Marshal(chunk)
	if err == nil {
		_, err = fmt.Fprintf(w, "data: %s\n\n", data)
	}
	return err
}
