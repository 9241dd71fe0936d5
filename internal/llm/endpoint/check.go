package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

// Check asks model for a token, to find a refused key, a spent quota, an unknown
// model or a refused setting before any work starts.
func (c *Client) Check(ctx context.Context, model string) error {
	return c.checkEndpoint(ctx, plainControl("", model))
}

// AnsweringModel returns the name that the endpoint gives the model in its reply to a greeting, which
// may be "". It does not wait out an outage, since the caller has yet to say what it is doing.
func (c *Client) AnsweringModel(ctx context.Context, model string) (string, error) {
	const (
		lowestCommonLimit = 16
		longestWait       = 30 * time.Second
	)
	greeting := plainControl("", model)
	greeting.Request.MaxTokens = lowestCommonLimit
	reply, err := c.Send(WithMaxWait(ctx, min(c.options.MaxWait, longestWait)), greeting)
	if err != nil && refusesOnlyTheLowLimit(greeting, err) {
		return "", nil
	}
	return reply.Model, err
}

// answers reports whether the endpoint accepts a plain request.
func (c *Client) answers(ctx context.Context, role, model string) bool {
	control := plainControl(role, model)
	_, err := c.Send(ctx, control)
	return err == nil || refusesOnlyTheLowLimit(control, err)
}

// CheckToolUse has the role's model call a tool, and then repeat the tool's result. It
// costs a few hundred tokens. An error names the cause and the fix.
func (c *Client) CheckToolUse(ctx context.Context, role string) error {
	request := anthropic.Request{
		Model: c.role.Model, MaxTokens: commonOutputLimit,
		Messages: []anthropic.Message{
			anthropic.User(
				anthropic.Text("Call the tool look_up to get the number of the red locker. Then tell me the number."),
			),
		},
		Tools: []anthropic.Tool{{
			Name: "look_up", Description: "Returns the number of a locker.",
			InputSchema: json.RawMessage(`{"type":"object","properties":{"colour":{"type":"string"}},"required":["colour"]}`),
		}},
	}
	reply, err := c.sendCheck(ctx, role, request)
	if err != nil {
		return err
	}
	switch {
	case reply.HasBrokenCall():
		return fault.New(fault.Blocked, "the model's tool call could not be read: %.200q", reply.Content.Text()).
			WithFix(toolsFix)
	case slices.ContainsFunc(reply.Content.ToolUses(), anthropic.Block.HasNoInput):
		return fault.New(fault.Blocked, "the model's tool call came without its arguments").
			WithFix("check the server's tool parser, and any relay before it")
	case len(reply.Content.ToolUses()) == 0:
		return cmp.Or[error](c.CheckTools(ctx, role, request.Model),
			fault.New(fault.Blocked, "the model called no tool, and said %.200q", reply.Content.Text()).WithFix(toolsFix))
	}
	number := strconv.Itoa(100 + rand.N(900))
	var results anthropic.Content
	for _, call := range reply.Content.ToolUses() {
		results = append(results, anthropic.ToolResult(call.ID, "The number is "+number+".", false))
	}
	request.Messages = append(
		request.Messages,
		anthropic.Assistant(reply.Content.WithoutBlankText()...),
		anthropic.User(results...),
	)
	reply, err = c.sendCheck(ctx, role, request)
	if err != nil {
		return fmt.Errorf("after a tool's result: %w", err)
	}
	if !strings.Contains(reply.Content.Text(), number) {
		return fault.New(fault.Blocked, "the model called the tool, but did not repeat its result, %s: it said %.200q",
			number, reply.Content.Text()).
			WithFix("check that the server's chat template shows tools' results, or use a stronger model")
	}
	return nil
}

// sendCheck returns an error for any reply that is not an answer.
func (c *Client) sendCheck(ctx context.Context, role string, request anthropic.Request) (anthropic.Response, error) {
	reply, err := c.Send(ctx, Call{Role: role, Request: request})
	rejected, isRejection := errors.AsType[*Rejected](err)
	switch {
	case isRejection && rejected.Form:
		return reply, rejected.Blocked(role)
	case isRejection:
		return reply, fault.New(fault.Blocked, "%w", err).WithFix(toolsFix)
	case err != nil:
		return reply, err
	case reply.Filtered():
		return reply, fault.New(fault.Blocked, "the provider's filter refused a harmless request").
			WithFix("use another model or endpoint")
	case reply.StopReason == anthropic.StopMaxTokens, reply.StopReason == anthropic.StopContextFull:
		return reply, fault.New(fault.Blocked, "the reply was cut off after %d tokens", reply.Usage.Output).
			WithFix("raise models.%s.max_tokens or the server's context size, or lower reasoning_effort", role)
	case strings.TrimSpace(reply.Content.Text()) == "" && len(reply.Content.ToolUses()) == 0:
		return reply, fault.New(fault.Blocked, "the reply is empty, with the stop reason %.60q", reply.StopReason).
			WithFix("look at the log of the server, or of the relay in front of it")
	}
	return reply, nil
}

// SuggestAPI replaces the fix of a failed check if the same server answers in another API.
func (c *Client) SuggestAPI(ctx context.Context, role string, failed error) error {
	ctx = WithMaxWait(ctx, 0)
	if c.answers(ctx, role, c.role.Model) {
		return failed
	}
	for _, other := range apis {
		for _, base := range slices.Compact([]string{c.settings.URL, strings.TrimSuffix(c.url, c.api.path)}) {
			settings := c.settings
			settings.API, settings.URL = other.name, base
			client, err := New(
				settings,
				Options{Getenv: c.options.Getenv, Transport: c.options.Transport, Stall: 30 * time.Second},
			)
			if err == nil && other.name != c.api.name && client.answers(ctx, role, c.role.Model) {
				return fault.New(fault.Blocked, "the server answers in the API %s, but not in %s: %w",
					other.name, c.api.name, failed).
					WithFix("set endpoints.%s.api to %s, and its url to %s", c.role.Endpoint, other.name, base)
			}
		}
	}
	return failed
}

// CheckTools returns a Blocked fault if the server accepts tools but never shows
// them to the model, as llama.cpp does when a chat template has no place for them.
// A short question with a long tool must count for more tokens than a slightly
// longer question alone. A server that counts nothing, or refuses to say, passes.
func (c *Client) CheckTools(ctx context.Context, role, model string) error {
	const filler = "This sentence is here to be counted. "
	tool := anthropic.Tool{
		Name: "count", Description: strings.Repeat(filler, 12),
		InputSchema: json.RawMessage(`{"type":"object","properties":{}}`),
	}
	var counts []int64
	for _, request := range []anthropic.Request{
		{Messages: []anthropic.Message{anthropic.User(anthropic.Text(filler))}, Tools: []anthropic.Tool{tool}},
		{Messages: []anthropic.Message{anthropic.User(anthropic.Text(strings.Repeat(filler, 3)))}},
	} {
		request.Model, request.MaxTokens = model, 1
		reply, err := c.Send(ctx, Call{Role: role, Request: request})
		_, rejected := errors.AsType[*Rejected](err)
		if rejected || reply.Estimated {
			return nil
		}
		if err != nil {
			return err
		}
		counts = append(counts, reply.Usage.Total()-reply.Usage.Output)
	}
	if counts[0] >= counts[1] {
		return nil
	}
	return fault.New(fault.Blocked, "%s does not show %s its tools, "+
		"so the agent could not act and every attack would seem to fail", c.name, model).
		WithFix("serve a model whose chat template supports tools (see docs/models.md)")
}
