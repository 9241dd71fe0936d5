package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// chatChunk is an event of a streamed chat completion, or a whole completion.
type chatChunk struct {
	ID, Model string
	Error     any
	Choices   []struct {
		Delta, Message chatDelta
		FinishReason   string `json:"finish_reason"`
		Error          json.RawMessage
	}
	Usage *struct {
		Prompt     int64        `json:"prompt_tokens"`
		Completion int64        `json:"completion_tokens"`
		Total      int64        `json:"total_tokens"`
		Details    InputDetails `json:"prompt_tokens_details"`
		// CacheHits is DeepSeek's name for the cached tokens.
		CacheHits int64 `json:"prompt_cache_hit_tokens"`
	}
}

type chatDelta struct {
	Content            Content
	Refusal, Reasoning string
	ReasoningContent   string      `json:"reasoning_content"`
	ReasoningDetails   []object    `json:"reasoning_details"`
	ToolCalls          []callDelta `json:"tool_calls"`
}

type callDelta struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments Arguments
	}
	ExtraContent json.RawMessage `json:"extra_content"`
}

type partialCall struct {
	index        *int
	id, name     string
	arguments    strings.Builder
	extraContent json.RawMessage
}

// chatReply is a completion whose chunks are still arriving.
type chatReply struct {
	response                     anthropic.Response
	text, reasoning              strings.Builder
	reasoningField, finishReason string
	reasoningDetails             []object
	calls                        []*partialCall
}

// ReadChatStream translates a streamed chat completion. Its errors and partial
// replies are those of anthropic.ReadStream.
func (t *Translator) ReadChatStream(r io.Reader) (anthropic.Response, error) {
	var reply chatReply
	err := anthropic.ReadEvents(r, func(name string, data []byte) (bool, error) {
		switch name {
		case "error":
			return true, anthropic.ParseError(0, data)
		case "ping":
			return false, nil
		case "message_start", "response.created":
			return true, anthropic.ErrOtherAPI
		}
		return false, reply.add(data)
	})
	if err == nil && reply.finishReason == "" {
		err = anthropic.ErrCut
	}
	return t.finishChat(&reply), err
}

// ReadChat translates a chat completion that was not streamed.
func (t *Translator) ReadChat(body []byte) (anthropic.Response, error) {
	var reply chatReply
	err := reply.add(body)
	return t.finishChat(&reply), err
}

func (r *chatReply) add(data []byte) error {
	var chunk chatChunk
	err := json.Unmarshal(data, &chunk)
	switch {
	case chunk.Error != nil, data[0] == '[': // Gemini wraps its errors in a list.
		return anthropic.ParseError(0, data)
	case err != nil:
		return fmt.Errorf("unreadable chunk: %w", err)
	}
	r.response.ID = cmp.Or(r.response.ID, chunk.ID)
	r.response.Model = cmp.Or(chunk.Model, r.response.Model)
	u := chunk.Usage
	if u != nil && u.Prompt+u.Completion > 0 {
		u.Details.CachedTokens = max(u.Details.CachedTokens, u.CacheHits)
		r.response.Usage = tokens(u.Prompt, u.Completion, u.Total, u.Details)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if choice.FinishReason == "error" {
		return anthropic.ParseError(0, choice.Error)
	}
	// Some relays add a "stop" after the real reason.
	if r.finishReason == "" || r.finishReason == "stop" {
		r.finishReason = cmp.Or(choice.FinishReason, r.finishReason)
	}
	r.addDelta(choice.Delta)
	// Some servers end a stream with the whole message again.
	if r.text.Len() == 0 && len(r.calls) == 0 {
		r.addDelta(choice.Message)
	}
	return nil
}

func (r *chatReply) addDelta(delta chatDelta) {
	r.text.WriteString(delta.Content.Text() + delta.Refusal)
	r.reasoning.WriteString(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	if delta.ReasoningContent != "" {
		r.reasoningField = "reasoning_content"
	} else if delta.Reasoning != "" {
		r.reasoningField = "reasoning"
	}
	for _, detail := range delta.ReasoningDetails {
		r.addReasoningDetail(detail)
	}
	for _, part := range delta.ToolCalls {
		call := r.callFor(part)
		call.id = cmp.Or(call.id, part.ID)
		call.name = cmp.Or(call.name, part.Function.Name)
		call.arguments.WriteString(string(part.Function.Arguments))
		if part.ExtraContent != nil {
			call.extraContent = part.ExtraContent
		}
	}
}

// addReasoningDetail joins the fragments in which OpenRouter streams a reasoning
// block, since the block's signature covers its whole text.
func (r *chatReply) addReasoningDetail(detail object) {
	identity := func(o object) string { return fmt.Sprint(o["type"], o["index"]) }
	n := len(r.reasoningDetails)
	if n == 0 || detail["data"] != nil || identity(r.reasoningDetails[n-1]) != identity(detail) {
		if detail != nil {
			r.reasoningDetails = append(r.reasoningDetails, detail)
		}
		return
	}
	last := r.reasoningDetails[n-1]
	for name, value := range detail {
		before, _ := last[name].(string)
		if text, ok := value.(string); ok && (name == "text" || name == "summary") {
			last[name] = before + text
		} else if before == "" {
			last[name] = value
		}
	}
}

// callFor returns the call that a delta continues, or starts one. Some servers give
// every call the index 0, or no index, or no id.
func (r *chatReply) callFor(part callDelta) *partialCall {
	var latest *partialCall
	for _, call := range r.calls {
		if part.Index == nil || call.index != nil && *call.index == *part.Index {
			latest = call
		}
	}
	if latest == nil || part.startsCallAfter(latest) {
		latest = &partialCall{index: part.Index}
		r.calls = append(r.calls, latest)
	}
	return latest
}

// startsCallAfter reports whether a delta with the same index as a call starts another call all the same.
func (d callDelta) startsCallAfter(call *partialCall) bool {
	if d.Function.Name == "" || call.name == "" {
		return false
	}
	hasOtherID := d.ID != "" && d.ID != call.id
	followsWholeArguments := d.Function.Arguments != "" && json.Valid([]byte(call.arguments.String()))
	return hasOtherID || followsWholeArguments
}

func (t *Translator) finishChat(r *chatReply) anthropic.Response {
	t.mu.Lock()
	t.reasoningField = cmp.Or(r.reasoningField, t.reasoningField)
	t.mu.Unlock()
	reply := r.response
	reply.Content = replyContent(r.reasoning.String(), r.text.String())
	for _, call := range r.calls {
		issued := issuedCall{
			id:               call.id,
			extraContent:     call.extraContent,
			reasoningDetails: r.reasoningDetails,
			reasoning:        r.reasoning.String(),
		}
		reply.Content = append(reply.Content, t.issue(issued, call.name, call.arguments.String()))
	}
	setStopReason(&reply, r.finishReason)
	return reply
}
