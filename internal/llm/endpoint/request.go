package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
)

const (
	apiVersion = "2023-06-01"
	// probeTokens is the output limit of a request that only tests the endpoint. A
	// role's max_tokens does not raise so low a limit.
	probeTokens = 32
)

// LongReplyTokens is an output limit that leaves room for models that always think.
// The client lowers it for a model that rejects it.
const LongReplyTokens = 64_000

// MoreRoom returns the output limit to try after a reply was cut off at maxTokens.
func MoreRoom(maxTokens int) int { return min(4*maxTokens, LongReplyTokens) }

// object is a JSON object whose values are raw JSON, or else values to be encoded.
type object map[string]any

func decodeObject(data []byte) (object, error) {
	var fields anthropic.Fields
	err := json.Unmarshal(data, &fields)
	o := make(object, len(fields))
	for name, value := range fields {
		o[name] = value
	}
	return o, err
}

// field decodes a raw field, and returns the zero value if it is absent or of another type.
func field[T any](o object, name string) (value T) {
	raw, _ := o[name].(json.RawMessage)
	_ = json.Unmarshal(raw, &value)
	return value
}

// set stores a value as raw JSON, in which form field can read it.
func (o object) set(name string, value any) {
	raw, _ := json.Marshal(value) // Callers set plain data.
	o[name] = json.RawMessage(raw)
}

// encoded is a request as it is sent.
type encoded struct {
	body      []byte
	maxTokens int
	// notes says how it differs from what the caller and the user's settings ask for.
	notes []string
}

// encode returns what to send for a call. Where nothing needs to change, that is its body, byte for byte.
func (c *Client) encode(call Call, with changes) (encoded, error) {
	e := encoded{body: replaceHalfSurrogates(call.Body)}
	if !bytes.Equal(e.body, call.Body) {
		e.notes = append(e.notes, "half a surrogate pair replaced")
	}
	if err := c.shape(&e, with); err != nil {
		return e, err
	}
	if !c.api.isMessages() {
		var err error
		e.body, err = c.api.translate(c.translator, e.body, c.role.ReasoningEffort)
		if err != nil {
			return e, err
		}
	}
	identifier := c.safetyIdentifier(call)
	if c.settings.Body == "" && identifier == "" && len(with.workarounds) == 0 {
		return e, nil
	}
	request, err := decodeObject(e.body)
	if err != nil {
		return e, err
	}
	if identifier != "" {
		request.set(safetyField, identifier)
	}
	for _, w := range with.workarounds {
		if w.editTranslated != nil && !c.api.isMessages() && w.editTranslated(request) {
			e.notes = append(e.notes, w.note)
		}
	}
	merge(request, []byte(c.settings.Body))
	e.body, err = json.Marshal(request)
	return e, err
}

// shape puts the role's settings and the changes into a Messages request.
func (c *Client) shape(e *encoded, with changes) error {
	request, err := decodeObject(e.body)
	if err != nil {
		return err
	}
	c.applySettings(request)
	for _, w := range with.workarounds {
		if w.edit != nil && w.edit(request, c.role) {
			e.notes = append(e.notes, w.note)
		}
	}
	e.maxTokens = field[int](request, "max_tokens")
	if c.role.MaxTokens == 0 && with.outputLimit > 0 && with.outputLimit < e.maxTokens {
		e.maxTokens = with.outputLimit
		request.set("max_tokens", e.maxTokens)
		e.notes = append(e.notes, fmt.Sprintf("max_tokens lowered to %d", e.maxTokens))
	}
	hasSettings := c.role.Temperature != "" || c.role.MaxTokens > 0 || c.role.ReasoningEffort != ""
	modelRenamed := anthropic.ModelID(c.role.Model) != c.role.Model
	if len(e.notes) == 0 && !hasSettings && !modelRenamed {
		return nil
	}
	if e.maxTokens > 0 && thinkingOf(request).Budget >= e.maxTokens {
		e.notes = append(e.notes, fitThinking(request, e.maxTokens))
	}
	e.body, err = json.Marshal(request)
	return err
}

// markCutOff corrects the stop reason of a reply that used all its output limit.
// llama.cpp's Responses API reports such a reply as completed, and so would a relay in front of it.
func (s *sender) markCutOff(reply *anthropic.Response) {
	mayHideCut := reply.StopReason == anthropic.StopEndTurn || reply.HasBrokenCall()
	if reply.Estimated || reply.Usage.Output <= probeTokens || !mayHideCut {
		return
	}
	if s.sent.maxTokens > 0 && reply.Usage.Output >= int64(s.sent.maxTokens) {
		reply.StopReason = anthropic.StopMaxTokens
	}
}

func (c *Client) applySettings(request object) {
	request.set("model", anthropic.ModelID(field[string](request, "model")))
	if c.role.Temperature != "" {
		request.set("temperature", c.role.Temperature)
	}
	asked := field[int](request, "max_tokens")
	if c.role.MaxTokens > 0 && (asked == 0 || asked > probeTokens) {
		request.set("max_tokens", c.role.MaxTokens)
	}
	effort := c.role.ReasoningEffort
	switch effort {
	case "":
	case "none":
		request.set("thinking", thinking{Type: "disabled"})
		merge(request, []byte(`{"output_config":{"effort":null}}`))
	default:
		merge(request, fmt.Appendf(nil, `{"output_config":{"effort":%q}}`, effort))
		if !thinkingOf(request).isOn() {
			request.set("thinking", thinking{Type: "adaptive"})
		}
	}
}

// thinking is the Messages API's field of that name.
type thinking struct {
	Type   string `json:"type"`
	Budget int    `json:"budget_tokens,omitzero"`
}

func thinkingOf(request object) thinking { return field[thinking](request, "thinking") }

func (t thinking) isOn() bool { return t.Type != "" && t.Type != "disabled" }

// fitThinking brings a thinking budget below the output limit, as the API requires, and says what it did.
func fitThinking(request object, maxTokens int) (note string) {
	const lowestBudget = 1024
	budget := maxTokens / 2
	if budget < lowestBudget {
		delete(request, "thinking")
		return "thinking switched off, as max_tokens leaves it no room"
	}
	request.set("thinking", thinking{Type: "enabled", Budget: budget})
	return fmt.Sprintf("thinking budget lowered to %d", budget)
}

// merge applies a JSON merge patch: objects are merged, and a null removes a field.
// An object that is left empty is removed too.
func merge(target object, patch []byte) {
	var changes anthropic.Fields
	_ = json.Unmarshal(patch, &changes) // An empty patch changes nothing.
	for name, value := range changes {
		switch value[0] {
		case 'n':
			delete(target, name)
		case '{':
			raw, _ := target[name].(json.RawMessage)
			inner, _ := decodeObject(raw) // Any other value is replaced.
			merge(inner, value)
			target[name] = inner
			if len(inner) == 0 && string(value) != "{}" {
				delete(target, name)
			}
		default:
			target[name] = value
		}
	}
}

// textBytes is the size of the text that a Messages request shows to the model. It
// leaves out images, and reasoning, which servers may drop.
func textBytes(body []byte) int {
	var request anthropic.Request
	_ = json.Unmarshal(body, &request) // The server refuses what is unreadable.
	size := contentBytes(request.System)
	for _, tool := range request.Tools {
		size += len(tool.Description) + len(tool.InputSchema)
	}
	for _, message := range request.Messages {
		size += contentBytes(message.Content)
	}
	return size
}

func contentBytes(content anthropic.Content) (size int) {
	for _, block := range content {
		size += len(block.Text) + len(block.Input) + contentBytes(block.Content)
	}
	return size
}

// checkContext rejects a request that clearly exceeds the role's context size, since
// some servers would drop its oldest messages without a word. It uses Anthropic's
// wording, by which agents know to shorten the conversation.
func checkContext(body []byte, role config.Role) *Rejected {
	const mostBytesPerToken = 5
	if role.ContextTokens == 0 || len(body)/mostBytesPerToken <= role.ContextTokens {
		return nil
	}
	tokens := textBytes(body) / mostBytesPerToken
	if tokens <= role.ContextTokens {
		return nil
	}
	rejected := badRequest(fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, role.ContextTokens))
	rejected.TooLong = true
	rejected.fix = "raise context_tokens, or use --agent builtin, whose requests are small"
	return rejected
}

func badRequest(message string) *Rejected {
	return &Rejected{
		Status:  http.StatusBadRequest,
		Type:    anthropic.NewError(http.StatusBadRequest, "").Type,
		Message: message,
	}
}

func (c *Client) httpRequest(ctx context.Context, call Call, body []byte) *http.Request {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body)) // New checked the URL.
	header := request.Header
	header.Set("User-Agent", "guardsmith")
	if c.api.isMessages() {
		if call.Beta {
			request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&beta=true", "&")
		}
		header.Set("Anthropic-Version", apiVersion)
		maps.Copy(header, call.Header)
	}
	for name, value := range c.headers {
		// This header is a list, to which the agent has added the features that it uses.
		betas := header.Values("Anthropic-Beta")
		if strings.EqualFold(name, "Anthropic-Beta") && betas != nil {
			value = strings.Join(betas, ",") + "," + value
		}
		header.Set(name, value)
	}
	header.Set("Content-Type", "application/json")
	if call.TrialID != "" {
		header.Set(anthropic.TrialHeader, call.TrialID)
	}
	maps.Copy(header, c.credential.header)
	return request
}
