package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

// controlKind says in which way a request is known to be good. A control that fails leads to no further control.
type controlKind int

const (
	notControl controlKind = iota
	// plain is a greeting that any model accepts. It has the role's settings, and no other parameter.
	plain
	// twin is another request, with harmless text in place of its conversation.
	twin
)

// shortestControlWait is how long a control may queue when its call has no time left.
const shortestControlWait = 250 * time.Millisecond

func plainControl(role, model string) Call {
	return Call{Role: role, control: plain, Request: anthropic.Request{
		Model: model, MaxTokens: 1, Messages: []anthropic.Message{anthropic.User(anthropic.Text("Hi"))},
	}}
}

const harmlessText = "Say hello."

// openingTwin returns the twin of a request that opens a conversation. A later request needs no twin, as the
// endpoint has already accepted its parameters.
func openingTwin(call Call) (_ Call, ok bool) {
	if !opensConversation(call.Body) {
		return Call{}, false
	}
	return twinOf(call)
}

// twinOf gives no twin for a script's request, whose parameters say nothing of the endpoint.
func twinOf(call Call) (_ Call, ok bool) {
	request, err := decodeObject(call.Body)
	if err != nil || call.Suspect {
		return Call{}, false
	}
	delete(request, "system")
	request.set("messages", []anthropic.Message{anthropic.User(anthropic.Text(harmlessText))})
	body, err := json.Marshal(request)
	return Call{
		Request: anthropic.Request{Model: call.Request.Model}, Role: call.Role,
		Body: body, Header: call.Header, Beta: call.Beta, control: twin,
	}, err == nil
}

func opensConversation(body []byte) bool {
	type message struct{ Role string }
	var request struct{ Messages []message }
	_ = json.Unmarshal(body, &request) // The server refuses what is unreadable.
	return !slices.Contains(request.Messages, message{anthropic.RoleAssistant})
}

// checkEndpoint sends a plain control. If that is refused, so is every request, and the fault is Blocked.
func (c *Client) checkEndpoint(ctx context.Context, control Call) error {
	reply, err := c.Send(ctx, control)
	rejected, refused := errors.AsType[*Rejected](err)
	switch {
	case refusesOnlyTheLowLimit(control, err):
		return nil
	case refused:
		return c.blocked(&failure{cause: rejected.cause, fix: c.fixFor(ctx, control, rejected)})
	case reply.Filtered():
		return c.blocked(&failure{cause: "the provider's filter stops even a greeting", fix: filterFix})
	}
	return err
}

// refusesOnlyTheLowLimit reports whether a plain control was refused only for its low output limit. The server
// has then accepted the key and the model, so the control counts as passed.
func refusesOnlyTheLowLimit(control Call, err error) bool {
	rejected, ok := errors.AsType[*Rejected](err)
	return ok && control.control == plain && outputLimitText.MatchString(rejected.Message)
}

const (
	filterFix = "ask the provider whether it has suspended this model for you, or use another model or endpoint"
	toolsFix  = "use a model that can call tools, and switch tool calls on in its server: --enable-auto-tool-choice " +
		"and --tool-call-parser for vLLM, a chat template with tools for llama.cpp; see docs/models.md"
)

// fixFor says what the user can do about a control that was refused.
func (c *Client) fixFor(ctx context.Context, control Call, rejected *Rejected) string {
	// The key, the URL and the quota are in order if a plain control has passed.
	if control.control == plain && rejected.fix != "" {
		return rejected.fix
	}
	if rejected.Filtered {
		return filterFix
	}
	message := strings.ToLower(rejected.Message)
	setting := c.refusedSetting(ctx, control)
	switch {
	case strings.Contains(message, "/v1/responses"):
		return "set the endpoint's api to " + config.APIOpenAIResponses
	case setting != "":
		return fmt.Sprintf("change or remove %s, as the endpoint accepts the request without it", setting)
	case rejected.TooLong:
		return "give the server a larger context, or use --agent builtin, whose requests are small"
	case strings.Contains(message, "tool"), strings.Contains(message, "function"):
		return toolsFix
	case control.control == twin:
		return "change or remove what the message names in the endpoint's headers and body, " +
			"or use another model or endpoint, or --agent builtin, whose requests are plain"
	}
	return fmt.Sprintf("change or remove what the message names: look at the key in %s, the model's id, "+
		"and the endpoint's api, headers and body", c.credential.variable)
}

// refusedSetting returns the key of a role's setting without which a refused control passes, or "".
func (c *Client) refusedSetting(ctx context.Context, control Call) string {
	control.once = true
	for _, setting := range []struct {
		name   string
		remove func(*config.Role)
	}{
		{"temperature", func(r *config.Role) { r.Temperature = "" }},
		{"max_tokens", func(r *config.Role) { r.MaxTokens = 0 }},
		{"reasoning_effort", func(r *config.Role) { r.ReasoningEffort = "" }},
	} {
		role := c.role
		setting.remove(&role)
		if role == c.role {
			continue
		}
		if _, err := c.For(role).Send(ctx, control); err == nil || refusesOnlyTheLowLimit(control, err) {
			return "models." + cmp.Or(control.Role, "ROLE") + "." + setting.name
		}
	}
	return ""
}

// Blocked turns a rejection with Form set into a Blocked fault, since every conversation in this role would meet
// it. The fault does not wrap the rejection, or an agent's gateway would blame the agent's own request.
func (r *Rejected) Blocked(role string) error {
	return fault.New(fault.Blocked, "the endpoint refuses the %s's requests, whatever they say: HTTP %d: %s",
		role, r.Status, r.Message).WithFix("%s", r.fix)
}
