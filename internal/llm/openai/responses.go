package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// minOutputTokens is the lowest limit that the Responses API accepts.
const minOutputTokens = 16

// ResponsesRequest translates the body of a Messages request to one for a streamed
// response that the server does not store. An empty effort leaves the server's default.
func (t *Translator) ResponsesRequest(body []byte, effort string) ([]byte, error) {
	from, err := readSource(body)
	if err != nil {
		return nil, err
	}
	if len(from.StopSequences) > 0 {
		return nil, errors.New("stop_sequences: the Responses API has none")
	}
	to := Request{
		Model: from.Model, Instructions: from.System.Text(), Temperature: from.Temperature, TopP: from.TopP,
		Reasoning: Reasoning{effort}, Include: []string{"reasoning.encrypted_content"}, Stream: true,
	}
	if from.MaxTokens > 0 {
		to.MaxOutputTokens = max(from.MaxTokens, minOutputTokens)
	}
	for _, tool := range from.Tools {
		to.Tools = append(to.Tools, Tool{
			Type: "function", Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema,
		})
	}
	word, forced := from.toolChoice()
	if forced != "" {
		to.ToolChoice = object{"type": "function", "name": forced}
	} else if word != "" {
		to.ToolChoice = word
	}
	schema := from.OutputConfig.Format.Schema
	if schema != nil {
		to.Text = object{"format": object{"type": "json_schema", "name": "reply", "schema": schema, "strict": false}}
	}
	recalled := map[string]int{}
	for _, message := range from.Messages {
		if message.Role == anthropic.RoleAssistant {
			to.Input = append(to.Input, t.assistantItems(message.Content, recalled)...)
			continue
		}
		results, rest := t.splitUserMessage(message.Content)
		for _, result := range results {
			to.Input = append(to.Input, Item{Type: ItemCallOutput, CallID: result.callID, Output: Content{{Text: result.text}}})
		}
		if len(rest) > 0 {
			to.Input = append(to.Input, Item{Type: ItemMessage, Role: anthropic.RoleUser, Content: userContent(rest)})
		}
	}
	return json.Marshal(to)
}

func userContent(attachments []attachment) Content {
	if text, ok := plainText(attachments); ok {
		return Content{{Text: text}}
	}
	var parts Content
	for _, a := range attachments {
		switch {
		case a.image != "":
			parts = append(parts, Part{Type: "input_image", ImageURL: a.image, Detail: "auto"})
		case a.pdf != "":
			parts = append(parts, Part{Type: "input_file", Filename: "document.pdf", FileData: a.pdf})
		default:
			parts = append(parts, Part{Type: "input_text", Text: a.text})
		}
	}
	return parts
}

// assistantItems returns the items that the server itself sent, reasoning and phase included,
// if the message still has the same calls. Otherwise it builds them from the message.
func (t *Translator) assistantItems(content anthropic.Content, recalled map[string]int) []Item {
	var calls, output []Item
	for _, block := range content.ToolUses() {
		issued := t.recall(block.ID)
		calls = append(calls, Item{Type: ItemCall, CallID: issued.id, Name: block.Name, Arguments: argumentsOf(block)})
		output = issued.output
	}
	if len(calls) == 0 {
		output = t.recallTurnEnd(content, recalled)
	}
	var items []Item
	unsent := calls
	for _, item := range output {
		switch item.Type {
		case ItemCall:
			if len(unsent) == 0 {
				return withText(content, calls)
			}
			// The id may have been replaced, and broken arguments must go back as JSON.
			item.CallID = unsent[0].CallID
			item.Arguments = unsent[0].Arguments
			unsent = unsent[1:]
		case ItemReasoning:
			item.Status = ""
			item.Summary = append(Content{}, item.Summary...)
		}
		// An item with only an id would be looked up in the server's storage, which is off.
		if item.Type == ItemCall || item.EncryptedContent+item.Content.Text() != "" {
			items = append(items, item)
		}
	}
	if len(items) == 0 || len(unsent) > 0 {
		return withText(content, calls)
	}
	return items
}

func withText(content anthropic.Content, calls []Item) []Item {
	text := content.Text()
	if text != "" {
		return slices.Insert(calls, 0, Item{Type: ItemMessage, Role: anthropic.RoleAssistant, Content: Content{{Text: text}}})
	}
	return calls
}

// ReadResponsesStream translates a streamed response. Its errors and partial replies
// are those of anthropic.ReadStream.
func (t *Translator) ReadResponsesStream(r io.Reader) (anthropic.Response, error) {
	var response Response
	var items []Item
	// streamed is kept only to estimate the tokens of a reply that breaks off.
	var streamed strings.Builder
	ended := false
	err := anthropic.ReadEvents(r, func(name string, data []byte) (bool, error) {
		var event struct {
			Type                  string
			Response              *Response
			Item                  Item
			Delta, Error, Choices any
		}
		err := json.Unmarshal(data, &event)
		kind := cmp.Or(event.Type, name)
		switch {
		case name == "error", kind == "error", event.Error != nil:
			return true, anthropic.ParseError(0, data)
		case kind == "message_start", event.Choices != nil:
			return true, anthropic.ErrOtherAPI
		case err != nil && kind != "ping":
			return true, fmt.Errorf("unreadable event %q: %w", kind, err)
		case kind == "response.output_item.done":
			items = append(items, event.Item)
		case event.Response != nil:
			response = *event.Response
			status := strings.TrimPrefix(kind, "response.")
			ended = slices.Contains([]string{"completed", "incomplete", "failed"}, status)
			if ended {
				response.Status = cmp.Or(response.Status, status)
			}
		case event.Delta != nil:
			fmt.Fprint(&streamed, event.Delta)
		}
		return ended, nil
	})
	if !ended {
		return anthropic.Response{
				ID:      response.ID,
				Content: replyContent("", streamed.String()),
			}, cmp.Or(
				err,
				anthropic.ErrCut,
			)
	}
	if len(response.Output) == 0 { // Some servers do not repeat the items in the last event.
		response.Output = items
	}
	return t.finishResponse(response)
}

// ReadResponses translates a response that was not streamed.
func (t *Translator) ReadResponses(body []byte) (anthropic.Response, error) {
	var response Response
	if err := json.Unmarshal(body, &response); err != nil {
		return anthropic.Response{}, err
	}
	return t.finishResponse(response)
}

func (t *Translator) finishResponse(r Response) (anthropic.Response, error) {
	reply := anthropic.Response{
		ID: r.ID, Model: r.Model,
		Usage: tokens(r.Usage.InputTokens, r.Usage.OutputTokens, r.Usage.TotalTokens, r.Usage.InputDetails),
	}
	if r.Status == "failed" || len(r.Error) > 0 {
		reported, _ := json.Marshal(r.Error) // It was read from JSON.
		return reply, anthropic.ParseError(0, reported)
	}
	var reasoning, text Content
	var calls anthropic.Content
	for _, item := range r.Output {
		switch item.Type {
		case ItemReasoning:
			reasoning = slices.Concat(reasoning, item.Summary, item.Content)
		case ItemMessage:
			text = append(text, item.Content...)
		default:
			// A call of a kind that was not offered is kept, so that it cannot pass for a finished turn.
			if strings.HasSuffix(item.Type, "_call") {
				calls = append(calls, t.issue(issuedCall{id: item.CallID, output: r.Output}, item.Name, string(item.Arguments)))
			}
		}
	}
	reply.Content = append(replyContent(reasoning.Text(), text.Text()), calls...)
	if len(calls) == 0 {
		t.keepTurnEnd(reply.Content, r.Output)
	}
	setStopReason(&reply, cmp.Or(r.IncompleteDetails.Reason, r.Status))
	return reply, nil
}
