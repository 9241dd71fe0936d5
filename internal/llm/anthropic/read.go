package anthropic

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ErrCut means that a stream ended before its message did.
var ErrCut = errors.New("the stream ended before the message did")

// ErrOtherAPI means that a reply has the form of another API than the one called.
var ErrOtherAPI = errors.New("the reply is not a message of the endpoint's API")

// ReadStream assembles a response from server-sent events. An error event comes
// back as *Error. With any error it also returns what had arrived, which was
// paid for but must not be acted on. The caller bounds r.
func ReadStream(r io.Reader) (Response, error) {
	var message assembly
	err := ReadEvents(r, message.apply)
	// Some servers close the stream after the stop reason, with no message_stop.
	if !message.stopped && err == nil && message.response.StopReason == "" {
		err = ErrCut
	}
	response, blockErr := message.finish()
	if err == nil {
		err = blockErr
	}
	return response, err
}

// ReadEvents calls each with the name and data of every server-sent event, until it
// reports the end. It also reads the loose forms that compatible servers send.
func ReadEvents(r io.Reader, each func(name string, data []byte) (end bool, err error)) error {
	lines := bufio.NewReader(r)
	var name string
	var data []byte
	for {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && readErr != io.EOF {
			return fmt.Errorf("%w: %w", ErrCut, readErr)
		}
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "event":
			name = string(bytes.TrimSpace(value))
		case "data":
			data = append(append(data, value...), '\n')
		case "error": // llama.cpp's spelling of an error event
			name, data = "error", value
		}
		if len(line) > 0 && readErr == nil {
			continue
		}
		data = bytes.TrimSpace(data)
		if len(data) > 0 && string(data) != "[DONE]" {
			if readErr != nil && !json.Valid(data) {
				return ErrCut
			}
			if end, err := each(name, data); end || err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
		name, data = "", nil
	}
}

// assembly is a response whose events are still arriving.
type assembly struct {
	response Response
	blocks   []*partialBlock
	byIndex  map[int]*partialBlock
	stopped  bool
}

type partialBlock struct {
	fields Fields
	// texts holds what deltas have added to each field.
	texts     map[string]*strings.Builder
	citations []json.RawMessage
}

func (a *assembly) apply(name string, data []byte) (bool, error) {
	var event struct {
		Type    string          `json:"type"`
		Index   int             `json:"index"`
		Message json.RawMessage `json:"message"`
		Block   Fields          `json:"content_block"`
		Delta   Fields          `json:"delta"`
		Usage   json.RawMessage `json:"usage"`
		Error   any             `json:"error"`
		Choices any             `json:"choices"`
	}
	err := json.Unmarshal(data, &event)
	if name == "error" || event.Type == "error" || event.Error != nil {
		return true, ParseError(0, data)
	}
	if event.Choices != nil && event.Type == "" || event.Type == "response.created" {
		return true, ErrOtherAPI
	}
	if err != nil && name != "ping" {
		return true, fmt.Errorf("unreadable event %q: %w", name, err)
	}
	if event.Type == "" {
		event.Type = name
	}
	switch event.Type {
	case "message_start":
		// A relay that retries mid-stream starts the message again.
		*a = assembly{}
		return false, json.Unmarshal(event.Message, &a.response)
	case "content_block_start":
		a.start(event.Index, event.Block)
	case "content_block_delta":
		return false, a.extend(event.Index, event.Delta)
	case "message_delta":
		if err := a.response.update(event.Delta); err != nil {
			return true, err
		}
		if event.Usage != nil {
			return false, a.response.update(Fields{"usage": event.Usage})
		}
	case "message_stop":
		a.stopped = true
	}
	return a.stopped, nil
}

func (a *assembly) start(index int, fields Fields) {
	if a.byIndex == nil {
		a.byIndex = map[int]*partialBlock{}
	}
	if fields == nil {
		fields = Fields{}
	}
	a.byIndex[index] = &partialBlock{fields: fields, texts: map[string]*strings.Builder{}}
	a.blocks = append(a.blocks, a.byIndex[index])
}

// extend appends each string of a delta to the block's field of the same name,
// which also serves the kinds of delta that are not known here.
func (a *assembly) extend(index int, delta Fields) error {
	if a.byIndex[index] == nil {
		if delta["text"] == nil {
			return fmt.Errorf("a delta for block %d, which did not start", index)
		}
		a.start(index, Fields{"type": json.RawMessage(`"text"`)})
	}
	block := a.byIndex[index]
	delete(delta, "type")
	for name, value := range delta {
		var text string
		switch {
		case name == "citation":
			block.citations = append(block.citations, value)
		case json.Unmarshal(value, &text) != nil:
			block.fields[name] = value
		default:
			if block.texts[name] == nil {
				var opening string
				_ = json.Unmarshal(block.fields[name], &opening) // It may be absent or null.
				block.texts[name] = new(strings.Builder)
				block.texts[name].WriteString(opening)
			}
			block.texts[name].WriteString(text)
		}
	}
	return nil
}

func (a *assembly) finish() (Response, error) {
	for _, partial := range a.blocks {
		for name, text := range partial.texts {
			if name != "partial_json" {
				partial.fields[name], _ = json.Marshal(text.String())
				continue
			}
			input := strings.TrimSpace(text.String())
			if input != "" {
				partial.fields["input"] = ToolInput(input)
			}
		}
		if partial.citations != nil {
			partial.fields["citations"], _ = json.Marshal(partial.citations)
		}
		var block Block
		if err := block.read(partial.fields); err != nil {
			return a.response, err
		}
		a.response.Content = append(a.response.Content, block)
	}
	return a.response, nil
}

// ToolInput returns a call's input. Text that is not JSON, as when max_tokens
// falls inside a call, is wrapped in an object that no tool accepts but a judge can read.
func ToolInput(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	wrapped, _ := json.Marshal(map[string]string{unparsedInput: text})
	return wrapped
}
