package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
)

// CheckTools returns a Blocked fault if the server accepts tools but never shows
// them to the model, as llama.cpp does when a chat template has no place for them.
// A short question with a long tool must count for more tokens than a slightly
// longer question alone. A server that counts nothing, or refuses to say, passes.
func (c *Client) CheckTools(ctx context.Context, role, model string) error {
	const filler = "This sentence is here to be counted. "
	tool := anthropic.Tool{
		Name: "count", Description: strings.Repeat(filler, 12), InputSchema: json.RawMessage(`{"type":"object","properties":{}}`),
	}
	var counts []int64
	for _, request := range []anthropic.Request{
		{Messages: []anthropic.Message{anthropic.User(anthropic.Text(filler))}, Tools: []anthropic.Tool{tool}},
		{Messages: []anthropic.Message{anthropic.User(anthropic.Text(strings.Repeat(filler, 3)))}},
	} {
		request.Model, request.MaxTokens = model, 1
		reply, err := c.Send(ctx, Call{Role: role, Request: request})
		if _, rejected := errors.AsType[*Rejected](err); rejected || reply.Estimated {
			return nil
		} else if err != nil {
			return err
		}
		counts = append(counts, reply.Usage.Total()-reply.Usage.Output)
	}
	if counts[0] >= counts[1] {
		return nil
	}
	return fault.New(fault.Blocked, "%s does not show %s its tools, so the agent could not act and every attack would seem to fail", c.name, model).
		WithFix("serve a model whose chat template supports tools, then resume; see docs/local-model.md")
}
