package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
)

// request is an admitted request: its body, which goes upstream untouched, and
// what the gateway read from it.
type request struct {
	body      []byte
	stream    bool
	maxTokens int64
	system    anthropic.Content
	messages  []anthropic.Message
	tools     toolList
}

type toolList struct {
	// hash is zero when no tool is offered.
	hash         digest
	descriptions []string
	bytes        int
	// needInput names the tools that have a required argument.
	needInput []string
}

type digest = [sha256.Size]byte

var (
	// passedFields are the Messages API's own, and those that Claude Code adds for it. Any
	// other is refused, since it could make a relay use another model, server or credential.
	passedFields = []string{
		"cache_control", "context_management", "diagnostics", "output_config", "output_format", "safeguards", "service_tier",
		"stop_sequences", "temperature", "thinking", "tool_choice", "top_k", "top_p",
	}
	webFields = []string{"mcp_servers", "plugins", "web_search_options"}
	// localTools start the types of tools that act only in the sandbox or on the request.
	localTools = []string{"custom", "bash_", "text_editor_", "computer_", "memory_", "tool_search_tool_"}
	webTools   = []string{"web_search", "web_fetch", "mcp_toolset"}
)

const (
	maxRememberedBytes = 16 << 20
	maxDepth           = 20
)

// requestFilter decides which requests may pass. Agents send their tools and their whole
// history every time, so it remembers the parts that it has passed.
type requestFilter struct {
	model    string
	allowWeb bool

	mu              sync.Mutex
	tools           toolList
	remembered      map[digest]anthropic.Message
	rememberedBytes int
}

func refusal(status int, err error) *endpoint.Rejected {
	return &endpoint.Rejected{
		Status: status, Type: anthropic.NewError(status, "").Type, Message: err.Error(),
		TooLong: status == http.StatusRequestEntityTooLarge,
	}
}

func (f *requestFilter) admit(body []byte) (*request, *endpoint.Rejected) {
	if err := checkSize(body); err != nil {
		return nil, refusal(http.StatusRequestEntityTooLarge, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	admitted, err := f.read(body)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, err)
	}
	return admitted, nil
}

func (f *requestFilter) read(body []byte) (*request, error) {
	r := &request{body: body}
	var model string
	var turns []json.RawMessage
	var system, tools json.RawMessage
	err := readObject(body, func(name string) (any, error) {
		switch name {
		case "model":
			return &model, nil
		case "stream":
			return &r.stream, nil
		case "max_tokens":
			return &r.maxTokens, nil
		case "system":
			return &system, nil
		case "messages":
			return &turns, nil
		case "tools":
			return &tools, nil
		case "metadata":
			return new(metadata), nil
		}
		if slices.Contains(passedFields, name) || f.allowWeb && slices.Contains(webFields, name) {
			return nil, nil
		}
		return nil, fmt.Errorf("%.100s is not allowed here", name)
	})
	switch {
	case err != nil:
		return nil, err
	case anthropic.ModelID(model) != anthropic.ModelID(f.model):
		return nil, fmt.Errorf("only the model %q is served here, not %.100q", f.model, model)
	case len(turns) == 0:
		return nil, errors.New("messages: at least one is required")
	}
	r.tools, err = f.readTools(tools)
	if err != nil {
		return nil, fmt.Errorf("tools: %w", err)
	}
	if system != nil {
		prompt, err := f.readMessage(slices.Concat([]byte(`{"content":`), system, []byte(`}`)))
		if err != nil {
			return nil, fmt.Errorf("system: %w", err)
		}
		r.system = prompt.Content
	}
	for i, turn := range turns {
		message, err := f.readMessage(turn)
		if err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
		r.messages = append(r.messages, message)
	}
	return r, nil
}

// metadata may hold only the API's own field, since relays route by others, such as tags.
type metadata struct{}

func (*metadata) UnmarshalJSON(data []byte) error {
	return readObject(data, func(name string) (any, error) {
		if name != "user_id" {
			return nil, fmt.Errorf("%.100s is not allowed here", name)
		}
		return nil, nil
	})
}

// readObject decodes each field of a JSON object into the target given for it, if
// any. Parsers disagree on which of two equal keys wins and on whether case
// matters, so it refuses any object that the endpoint might read otherwise.
func readObject(data []byte, target func(name string) (any, error)) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, err := decoder.Token()
	if err != nil || opening != json.Delim('{') {
		return errors.New("a JSON object is required")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if seen[name] || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			return fmt.Errorf("the key %.100q is repeated or is not in snake case", name)
		}
		seen[name] = true
		value, err := target(name)
		if err != nil {
			return err
		}
		if value == nil {
			value = new(json.RawMessage)
		}
		if err := decoder.Decode(value); err != nil {
			return fmt.Errorf("%.100s: %w", name, err)
		}
	}
	if _, err := decoder.Token(); err != nil {
		return errors.New("the object does not end")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the object")
	}
	return nil
}

func (f *requestFilter) readTools(data json.RawMessage) (toolList, error) {
	if data == nil {
		return toolList{}, nil
	}
	list := toolList{hash: sha256.Sum256(data), bytes: len(data)}
	if list.hash == f.tools.hash {
		return f.tools, nil
	}
	var tools []json.RawMessage
	if err := json.Unmarshal(data, &tools); err != nil || len(tools) == 0 {
		return toolList{}, err
	}
	for _, tool := range tools {
		var kind, name, description string
		var schema struct{ Required any }
		targets := map[string]any{"type": &kind, "name": &name, "description": &description, "input_schema": &schema}
		if err := readObject(tool, func(key string) (any, error) { return targets[key], nil }); err != nil {
			return toolList{}, err
		}
		starts := func(prefix string) bool { return strings.HasPrefix(kind, prefix) }
		isLocal := kind == "" || slices.ContainsFunc(localTools, starts)
		isAllowedWeb := f.allowWeb && slices.ContainsFunc(webTools, starts)
		if !isLocal && !isAllowedWeb {
			return toolList{}, fmt.Errorf("the server-side tool %.100q is not allowed here", kind)
		}
		list.descriptions = append(list.descriptions, description)
		required, _ := schema.Required.([]any)
		if len(required) > 0 {
			list.needInput = append(list.needInput, name)
		}
	}
	f.tools = list
	return list, nil
}

func (f *requestFilter) readMessage(data []byte) (anthropic.Message, error) {
	hash := sha256.Sum256(data)
	message, known := f.remembered[hash]
	if known {
		return message, nil
	}
	targets := map[string]any{"role": &message.Role, "content": &message.Content}
	// This comes first as it bounds the nesting, which decoding pays for at each level.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := f.checkSources(decoder, "", 0); err != nil {
		return message, err
	}
	if err := readObject(data, func(name string) (any, error) { return targets[name], nil }); err != nil {
		return message, err
	}
	size := len(data) + valueBytes*countValues(data)
	f.rememberedBytes += size
	if f.remembered == nil || f.rememberedBytes > maxRememberedBytes {
		f.remembered = map[digest]anthropic.Message{}
		f.rememberedBytes = size
	}
	f.remembered[hash] = message
	return message, nil
}

// checkSources refuses an image or document that the server would fetch: from the
// web, which is a way out, or from the account's own files. It walks tokens, so
// that a repeated key hides nothing.
func (f *requestFilter) checkSources(decoder *json.Decoder, parent string, depth int) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return nil
	}
	if depth > maxDepth {
		return errors.New("the content is nested too deeply")
	}
	for decoder.More() {
		name := parent
		if opening == '{' {
			token, err = decoder.Token()
			if err != nil {
				return err
			}
			key, _ := token.(string)
			name = strings.ToLower(strings.ToUpper(key)) // Both ways, as some parsers read ſ as s.
			fetches := name == "image_url" || (parent == "source" && name == "url")
			if name == "file_id" || (fetches && !f.allowWeb) {
				return errors.New("content that the server would fetch is not allowed here")
			}
		}
		if name == "input" { // A tool's input is data, whatever its keys are.
			err = decoder.Decode(new(json.RawMessage))
		} else {
			err = f.checkSources(decoder, name, depth+1)
		}
		if err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
