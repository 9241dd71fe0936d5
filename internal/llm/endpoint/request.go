package endpoint

import (
	"bytes"
	"cmp"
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

// encode returns the body to send for a Messages request. Where nothing needs to
// change, that is the request itself, byte for byte.
func (c *Client) encode(body []byte, w workarounds) ([]byte, error) {
	shaped := c.role.Temperature != "" || c.role.MaxTokens > 0 || c.role.ReasoningEffort != "" || anthropic.ModelID(c.role.Model) != c.role.Model
	if shaped || w != (workarounds{}) {
		request, err := decodeObject(body)
		if err != nil {
			return nil, err
		}
		c.applySettings(request, w)
		if body, err = json.Marshal(request); err != nil {
			return nil, err
		}
	}
	if !c.api.isMessages() {
		var err error
		if body, err = c.api.translate(c.translator, body, c.role.ReasoningEffort); err != nil {
			return nil, err
		}
	}
	if c.settings.Body == "" && w == (workarounds{}) {
		return body, nil
	}
	request, err := decodeObject(body)
	if err != nil {
		return nil, err
	}
	w.applyToTranslated(request)
	merge(request, []byte(c.settings.Body))
	return json.Marshal(request)
}

// outputLimit returns the max_tokens that is sent for a request that asks for asked.
func (c *Client) outputLimit(asked int, w workarounds) int {
	if asked == 0 || asked > probeTokens {
		asked = cmp.Or(c.role.MaxTokens, asked)
	}
	return min(asked, cmp.Or(w.outputLimit, asked))
}

// markCutOff corrects the stop reason of a reply that used all its output limit.
// llama.cpp's Responses API reports such a reply as completed, and so would a relay in front of it.
func (s *sender) markCutOff(reply *anthropic.Response) {
	if reply.Estimated || reply.Usage.Output <= probeTokens || reply.StopReason != anthropic.StopEndTurn && !reply.HasBrokenCall() {
		return
	}
	request, _ := decodeObject(s.call.Body) // The server has accepted it.
	if limit := s.outputLimit(field[int](request, "max_tokens"), s.workarounds); limit > 0 && reply.Usage.Output >= int64(limit) {
		reply.StopReason = anthropic.StopMaxTokens
	}
}

// applySettings puts the role's settings and the workarounds into a Messages request.
func (c *Client) applySettings(request object, w workarounds) {
	request["model"] = anthropic.ModelID(field[string](request, "model"))
	if c.role.Temperature != "" {
		request["temperature"] = c.role.Temperature
	}
	thinking := field[struct {
		Type   string
		Budget int `json:"budget_tokens"`
	}](request, "thinking")
	if limit := c.outputLimit(field[int](request, "max_tokens"), w); limit > 0 {
		request["max_tokens"] = limit
		// A thinking budget must be below the limit, and at least 1,024.
		if thinking.Budget >= limit {
			request["thinking"] = object{"type": "enabled", "budget_tokens": limit / 2}
			if limit/2 < 1024 {
				delete(request, "thinking")
			}
		}
	}
	thinkingIsOff := thinking.Type == "" || thinking.Type == "disabled"
	switch effort := c.role.ReasoningEffort; effort {
	case "":
	case "none":
		request["thinking"] = object{"type": "disabled"}
		merge(request, []byte(`{"output_config":{"effort":null}}`))
	default:
		// The Messages API has no minimal effort.
		merge(request, fmt.Appendf(nil, `{"output_config":{"effort":%q}}`, strings.Replace(effort, "minimal", "low", 1)))
		if thinkingIsOff {
			request["thinking"] = object{"type": "adaptive"}
		}
	}
	if w.omitThinking && thinkingIsOff && c.role.ReasoningEffort != "none" {
		delete(request, "thinking")
	}
	if w.omitForcedTool && isForced(request) {
		delete(request, "tool_choice")
	}
	if w.foldSystem {
		request["messages"] = anthropic.FoldSystemMessages(field[[]anthropic.Message](request, "messages"))
	}
}

func isForced(request object) bool {
	choice := field[anthropic.ToolChoice](request, "tool_choice")
	return choice.Type == "tool" || choice.Type == "any"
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
			if target[name] = inner; len(inner) == 0 && string(value) != "{}" {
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
	return rejected
}

func badRequest(message string) *Rejected {
	return &Rejected{Status: http.StatusBadRequest, Type: anthropic.NewError(http.StatusBadRequest, "").Type, Message: message}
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
		if betas := header.Values("Anthropic-Beta"); strings.EqualFold(name, "Anthropic-Beta") && betas != nil {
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
