package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

type object = map[string]any

type chatRequest struct {
	Model           string   `json:"model"`
	Messages        []object `json:"messages"`
	Tools           []object `json:"tools,omitzero"`
	ToolChoice      any      `json:"tool_choice,omitzero"`
	MaxTokens       int      `json:"max_tokens,omitzero"`
	Temperature     *float64 `json:"temperature,omitzero"`
	TopP            *float64 `json:"top_p,omitzero"`
	Stop            []string `json:"stop,omitempty"`
	ReasoningEffort string   `json:"reasoning_effort,omitzero"`
	ResponseFormat  object   `json:"response_format,omitzero"`
	Stream          bool     `json:"stream"`
	StreamOptions   object   `json:"stream_options"`
}

// ChatRequest translates the body of a Messages request to one for a streamed chat
// completion. An empty effort leaves the server's default.
func (t *Translator) ChatRequest(body []byte, effort string) ([]byte, error) {
	from, err := readSource(body)
	if err != nil {
		return nil, err
	}
	to := chatRequest{
		Model: from.Model, MaxTokens: from.MaxTokens, Temperature: from.Temperature, TopP: from.TopP,
		Stop:            from.StopSequences,
		ReasoningEffort: effort, Stream: true, StreamOptions: object{"include_usage": true},
	}
	for _, tool := range from.Tools {
		to.Tools = append(to.Tools, object{
			"type":     "function",
			"function": object{"name": tool.Name, "description": tool.Description, "parameters": tool.InputSchema},
		})
	}
	word, forced := from.toolChoice()
	if forced != "" {
		to.ToolChoice = object{"type": "function", "function": object{"name": forced}}
	} else if word != "" {
		to.ToolChoice = word
	}
	schema := from.OutputConfig.Format.Schema
	if schema != nil {
		to.ResponseFormat = object{"type": "json_schema", "json_schema": object{"name": "reply", "schema": schema}}
	}
	system := from.System.Text()
	if system != "" {
		to.Messages = append(to.Messages, object{"role": "system", "content": system})
		to.keepCacheMark(from.System)
	}
	for _, message := range from.Messages {
		to.Messages = append(to.Messages, t.chatMessages(message)...)
		to.keepCacheMark(message.Content)
	}
	return json.Marshal(to)
}

func (t *Translator) chatMessages(message anthropic.Message) (messages []object) {
	if message.Role == anthropic.RoleAssistant {
		return []object{t.chatAssistantMessage(message.Content)}
	}
	results, rest := t.splitUserMessage(message.Content)
	for _, result := range results {
		messages = append(messages, object{"role": "tool", "tool_call_id": result.callID, "content": result.text})
	}
	if len(rest) > 0 {
		messages = append(messages, object{"role": "user", "content": chatUserContent(rest)})
	}
	return messages
}

// keepCacheMark marks the end of the latest message if its source had a cache mark. Claude caches nothing
// without marks, so the relays that name it anthropic/... pass them on. Other servers may refuse them.
func (r *chatRequest) keepCacheMark(source anthropic.Content) {
	marked := slices.IndexFunc(source, func(block anthropic.Block) bool { return block.Extra["cache_control"] != nil })
	if marked < 0 || len(r.Messages) == 0 || !strings.Contains(r.Model, "anthropic/") {
		return
	}
	message := r.Messages[len(r.Messages)-1]
	parts, _ := message["content"].([]object)
	if text, ok := message["content"].(string); ok && text != "" {
		parts = []object{{"type": "text", "text": text}}
	}
	if len(parts) > 0 {
		parts[len(parts)-1]["cache_control"] = source[marked].Extra["cache_control"]
		message["content"] = parts
	}
}

func chatUserContent(attachments []attachment) any {
	if text, ok := plainText(attachments); ok {
		return text
	}
	var parts []object
	for _, a := range attachments {
		switch {
		case a.image != "":
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": a.image}})
		case a.pdf != "":
			parts = append(parts, object{"type": "file", "file": object{"filename": "document.pdf", "file_data": a.pdf}})
		default:
			parts = append(parts, object{"type": "text", "text": a.text})
		}
	}
	return parts
}

func (t *Translator) chatAssistantMessage(content anthropic.Content) object {
	message := object{"role": "assistant", "content": content.Text()}
	reasoning := content.Thinking()
	var calls []object
	for _, block := range content.ToolUses() {
		issued := t.recall(block.ID)
		call := object{
			"id":       issued.id,
			"type":     "function",
			"function": object{"name": block.Name, "arguments": argumentsOf(block)},
		}
		if issued.extraContent != nil {
			call["extra_content"] = issued.extraContent
		}
		if issued.reasoningDetails != nil {
			message["reasoning_details"] = issued.reasoningDetails
		}
		reasoning = cmp.Or(issued.reasoning, reasoning)
		calls = append(calls, call)
		message["tool_calls"] = calls
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// DeepSeek wants the field on every message once it has sent it, even if it is empty.
	if t.reasoningField != "" {
		message[t.reasoningField] = reasoning
	}
	return message
}
