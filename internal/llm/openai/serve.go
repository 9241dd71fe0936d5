package openai

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// This file is the server's side of the Responses API, for agents that speak nothing
// else. A request is rebuilt in the Messages API, so no part of it passes unread.

// ServedPath is where a server takes Responses requests.
const ServedPath = "/v1/responses"

// servedRequest holds every field that a client may send. Others, such as
// previous_response_id, would bring in content that the server keeps.
type servedRequest struct {
	Model           string            `json:"model"`
	Instructions    string            `json:"instructions"`
	Input           []json.RawMessage `json:"input"`
	Tools           []json.RawMessage `json:"tools"`
	MaxOutputTokens int               `json:"max_output_tokens"`
	Stream          bool              `json:"stream"`
	Store           bool              `json:"store"`
	ToolChoice      string            `json:"tool_choice"`
	Temperature     *float64          `json:"temperature"`
	// These are accepted and dropped.
	TopP              json.RawMessage `json:"top_p"`
	User              json.RawMessage `json:"user"`
	Metadata          json.RawMessage `json:"metadata"`
	Truncation        json.RawMessage `json:"truncation"`
	ParallelToolCalls json.RawMessage `json:"parallel_tool_calls"`
	Reasoning         json.RawMessage `json:"reasoning"`
	Include           json.RawMessage `json:"include"`
	Text              json.RawMessage `json:"text"`
	PromptCacheKey    json.RawMessage `json:"prompt_cache_key"`
	ClientMetadata    json.RawMessage `json:"client_metadata"`
}

// ReadRequest translates a client's request. It refuses all that would make a server act
// or fetch by itself: hosted tools, stored conversations, files and images by address.
func ReadRequest(body []byte) (anthropic.Request, error) {
	var sent servedRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&sent); {
	case err != nil:
		return anthropic.Request{}, fmt.Errorf("%.200s", err.Error())
	case len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0:
		return anthropic.Request{}, errors.New("text follows the object")
	case sent.Store:
		return anthropic.Request{}, errors.New("store is not allowed here")
	case sent.ToolChoice != "" && sent.ToolChoice != "auto":
		return anthropic.Request{}, errors.New("tool_choice must be auto")
	}
	request := anthropic.Request{Model: sent.Model, MaxTokens: sent.MaxOutputTokens, Stream: sent.Stream}
	request.Temperature = sent.Temperature
	request.System = anthropic.Content{anthropic.Text(sent.Instructions)}.WithoutBlankText()
	for i, data := range sent.Tools {
		var tool Tool
		if err := json.Unmarshal(data, &tool); err != nil || tool.Type != "function" {
			return anthropic.Request{}, fmt.Errorf("tools.%d: only functions are allowed here, not %.100q", i, tool.Type)
		}
		request.Tools = append(request.Tools, anthropic.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters,
		})
	}
	for i, data := range sent.Input {
		if err := addServedItem(&request, data); err != nil {
			return anthropic.Request{}, fmt.Errorf("input.%d: %w", i, err)
		}
	}
	request.Messages = anthropic.FoldSystemMessages(request.Messages)
	return request, nil
}

func addServedItem(request *anthropic.Request, data json.RawMessage) error {
	var item Item
	if err := json.Unmarshal(data, &item); err != nil {
		return err
	}
	role, blocks, err := servedBlocks(item)
	if err == nil {
		addServedBlocks(request, role, blocks)
	}
	return err
}

func addServedBlocks(request *anthropic.Request, role string, blocks anthropic.Content) {
	switch {
	case len(blocks) == 0:
	case role == anthropic.RoleSystem && len(request.Messages) == 0:
		request.System = append(request.System, blocks...)
	default:
		request.Messages = append(request.Messages, anthropic.Message{Role: role, Content: blocks})
	}
}

var servedRoles = map[string]string{
	"user": anthropic.RoleUser, "assistant": anthropic.RoleAssistant, "developer": anthropic.RoleSystem,
	"system": anthropic.RoleSystem,
}

func servedBlocks(item Item) (role string, blocks anthropic.Content, err error) {
	switch {
	case (item.Type == ItemMessage || item.Type == "") && servedRoles[item.Role] != "":
		blocks, err = servedContent(item.Content)
		return servedRoles[item.Role], blocks, err
	case item.Type == ItemCall:
		call := anthropic.Block{
			Type:  anthropic.TypeToolUse,
			ID:    item.CallID,
			Name:  item.Name,
			Input: anthropic.ToolInput(string(item.Arguments)),
		}
		return anthropic.RoleAssistant, anthropic.Content{call}, nil
	case item.Type == ItemCallOutput:
		result := anthropic.Block{Type: anthropic.TypeToolResult, ToolUseID: item.CallID}
		result.Content, err = servedContent(item.Output)
		return anthropic.RoleUser, anthropic.Content{result}, err
	case item.Type == ItemReasoning:
		var block anthropic.Block
		data, err := base64.StdEncoding.DecodeString(item.EncryptedContent)
		if err != nil || json.Unmarshal(data, &block) != nil || !isReasoning(block) {
			return "", nil, errors.New("the reasoning is not from this server")
		}
		return anthropic.RoleAssistant, anthropic.Content{block}, nil
	}
	return "", nil, fmt.Errorf("an item of type %.100q and role %.100q is not allowed here", item.Type, item.Role)
}

func isReasoning(block anthropic.Block) bool {
	return strings.HasSuffix(block.Type, anthropic.TypeThinking)
}

func servedContent(content Content) (anthropic.Content, error) {
	var blocks anthropic.Content
	for _, part := range content {
		header, data, _ := strings.Cut(part.ImageURL, ";base64,")
		mediaType, inline := strings.CutPrefix(header, "data:")
		switch {
		case part.Type == "" || part.Type == "input_text" || part.Type == "output_text":
			blocks = append(blocks, anthropic.Text(part.Text))
		case part.Type == "input_image" && inline && data != "":
			// Strings always encode.
			source, _ := json.Marshal(map[string]string{"type": "base64", "media_type": mediaType, "data": data})
			blocks = append(blocks, anthropic.Block{Type: "image", Extra: anthropic.Fields{"source": source}})
		default:
			return nil, fmt.Errorf("content of type %.100q is not allowed here, apart from text and inline images", part.Type)
		}
	}
	return blocks.WithoutBlankText(), nil
}

// Write answers a client with a whole reply. Reasoning travels as encrypted content,
// which the client sends back untouched, so that signatures survive.
func Write(w http.ResponseWriter, reply anthropic.Response, stream bool) error {
	input := reply.Usage.Total() - reply.Usage.Output
	response := Response{ID: reply.ID, Model: reply.Model, Status: "completed", Output: []Item{}, Usage: Usage{
		InputTokens: input, InputDetails: InputDetails{CachedTokens: reply.Usage.CacheRead},
		OutputTokens: reply.Usage.Output, TotalTokens: reply.Usage.Total(),
	}}
	for _, block := range reply.Content.WithoutBlankText() {
		switch {
		case block.Type == anthropic.TypeText:
			text := Content{{Type: "output_text", Text: block.Text}}
			response.Output = append(response.Output, Item{Type: ItemMessage, Role: anthropic.RoleAssistant, Content: text})
		case block.Type == anthropic.TypeToolUse:
			arguments := Arguments(cmp.Or(string(block.Input), "{}"))
			call := Item{Type: ItemCall, CallID: block.ID, Name: block.Name, Arguments: arguments}
			response.Output = append(response.Output, call)
		case isReasoning(block):
			data, err := json.Marshal(block)
			if err != nil {
				return err
			}
			encrypted := base64.StdEncoding.EncodeToString(data)
			reasoning := Item{Type: ItemReasoning, Summary: Content{}, EncryptedContent: encrypted}
			response.Output = append(response.Output, reasoning)
		}
	}
	if !stream {
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(response)
	}
	w.Header().Set("Content-Type", anthropic.StreamType)
	begun := Response{ID: reply.ID, Model: reply.Model, Status: "in_progress", Output: []Item{}}
	err := writeEvent(w, "response.created", "response", begun)
	for _, item := range response.Output {
		err = errors.Join(err, writeEvent(w, "response.output_item.done", "item", item))
	}
	return errors.Join(err, writeEvent(w, "response.completed", "response", response))
}

// WriteStreamError ends a stream that has begun with an error.
func WriteStreamError(w io.Writer, e *anthropic.Error) error {
	failed := Response{Status: "failed", Output: []Item{}, Error: map[string]any{"code": e.Type, "message": e.Message}}
	return writeEvent(w, "response.failed", "response", failed)
}

// Ping keeps a stream alive.
const Ping = ": ping\n\n"

func writeEvent(w io.Writer, kind, field string, value any) error {
	data, err := json.Marshal(map[string]any{"type": kind, field: value})
	if err == nil {
		_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	return err
}
