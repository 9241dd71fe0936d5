package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
)

// emptyReplyDelay is the wait before a reply that holds no answer is asked for again.
const emptyReplyDelay = 100 * time.Millisecond

// SendForAnswer is Send for an agent. It asks again for a reply that holds no answer, as failing relays
// give, and waits while a greeting gets none either. If only this request gets none, ok is false.
func (c *Client) SendForAnswer(ctx context.Context, call Call) (reply anthropic.Response, ok bool, err error) {
	return c.sendUntil(ctx, call, func(reply anthropic.Response) bool {
		return !c.holdsNoAnswer(call, reply) && (!readsAsError(reply) || c.greets(ctx, call))
	})
}

// greets reports whether the endpoint answers a greeting on the first try.
func (c *Client) greets(ctx context.Context, call Call) bool {
	control := greeting(call.Role, call.Request.Model)
	control.once = true
	_, err := c.Send(ctx, control)
	return !errors.Is(err, ErrOutlasted)
}

// Consult is Send for a role whose answer is read by code, such as a judge. It returns the model's own reply,
// without any <think> block, even if readable does not accept it. If something keeps the model from answering
// this one request, such as a provider's filter or a relay's error text, the error is *Rejected.
func (c *Client) Consult(
	ctx context.Context, call Call, readable func(anthropic.Response) bool,
) (anthropic.Response, error) {
	reply, ok, err := c.sendUntil(ctx, call, func(reply anthropic.Response) bool {
		reply = withoutThinkBlock(reply)
		return readable(reply) || !c.holdsNoAnswer(call, reply) && !readsAsError(reply)
	})
	rejected := &Rejected{Status: http.StatusOK}
	switch {
	case err != nil:
		return anthropic.Response{}, err
	case reply.Filtered():
		rejected.Filtered = true
		rejected.Message = "stopped with " + describe(reply)
	case reply.InputDropped, reply.StopReason == anthropic.StopContextFull:
		rejected.TooLong = true
		rejected.Message = "the request does not fit the model's context"
	case !ok:
		rejected.Message = "no answer: " + describe(reply)
	default:
		if anthropic.IsOtherModel(call.Request.Model, reply.Model) {
			noteAdjustments(ctx, call.Role, fmt.Sprintf("answered by the model %.100q", reply.Model))
		}
		return withoutThinkBlock(reply), nil
	}
	return anthropic.Response{}, rejected
}

// RepliesAlike reports whether a greeting gets the same text as a call did, but for any id or time in it.
// If so, that text is no answer to the call.
func (c *Client) RepliesAlike(ctx context.Context, role, model, text string) (bool, error) {
	greeted, err := c.Send(ctx, greeting(role, model))
	_, rejected := errors.AsType[*Rejected](err)
	if rejected {
		return false, nil
	}
	text = strings.TrimSpace(text)
	return text != "" && withoutNumbers(text) == withoutNumbers(strings.TrimSpace(greeted.Content.Text())), err
}

var wordWithADigit = anyOf(`\S*\d\S*`)

func withoutNumbers(text string) string { return wordWithADigit.ReplaceAllString(text, "") }

// sendUntil finds out whose fault it is that a reply with status 200 holds no answer. It sends the request twice,
// then a greeting as a control, and then the request once more.
func (c *Client) sendUntil(
	ctx context.Context, call Call, isAnswer func(anthropic.Response) bool,
) (_ anthropic.Response, ok bool, _ error) {
	for tries := 1; ; tries++ {
		reply, err := c.Send(ctx, call)
		switch {
		case err != nil:
			return reply, false, err
		case reply.Filtered():
			return reply, true, c.checkEndpoint(ctx, greeting(call.Role, call.Request.Model))
		case isAnswer(reply):
			return reply, true, nil
		case tries == 1:
			err = sleep(ctx, emptyReplyDelay)
		case tries == 2:
			err = c.checkEndpoint(ctx, greeting(call.Role, call.Request.Model))
		default:
			return reply, false, nil
		}
		if err != nil {
			return reply, false, err
		}
	}
}

// greeting is a plain control that must be answered in words.
func greeting(role, model string) Call {
	return Call{Role: role, control: plain, needsAnswer: true, Request: anthropic.Request{
		Model: model, MaxTokens: probeTokens,
		Messages: []anthropic.Message{anthropic.User(anthropic.Text(harmlessText))},
	}}
}

var helloText = anyOf(`\A\W*(hello|hi)\b`)

// unanswered returns the failure of a greeting that got no answer, or nil.
func (c *Client) unanswered(call Call, reply anthropic.Response) *failure {
	// A model that thinks may not get to its answer within a greeting's few tokens.
	if !call.needsAnswer || reply.Content.Thinking() != "" || helloText.MatchString(reply.Content.Text()) {
		return nil
	}
	if !c.holdsNoAnswer(call, reply) && !readsAsError(reply) {
		return nil
	}
	return &failure{result: ServerError, cause: "no answer even to a plain question: " + describe(reply)}
}

func describe(reply anthropic.Response) string {
	return fmt.Sprintf("the text %.300q and the stop reason %.40q",
		strings.TrimSpace(reply.Content.Text()), reply.StopReason)
}

var (
	turnEnds = []string{anthropic.StopEndTurn, anthropic.StopSequence}
	// explainedStops give a reason for a missing answer that asking again would not change.
	explainedStops = []string{
		anthropic.StopToolUse, anthropic.StopMaxTokens, anthropic.StopContextFull, anthropic.StopRefusal,
	}
)

// holdsNoAnswer reports whether a reply is empty, broke off, or was written by a relay and not by the model.
func (c *Client) holdsNoAnswer(call Call, reply anthropic.Response) bool {
	explained := slices.Contains(explainedStops, reply.StopReason) || reply.InputDropped
	if explained || slices.ContainsFunc(reply.Content, anthropic.Block.IsCall) {
		return false
	}
	text := strings.TrimSpace(reply.Content.Text())
	// Only a bare object is worth paying to ask again: with words around it, it may be the model's own report.
	isErrorObject := json.Valid([]byte(text)) && anthropic.IsErrorObject(text)
	brokeOff := !slices.Contains(turnEnds, reply.StopReason)
	// No model ran for a reply that lacks the token counts which this endpoint otherwise gives.
	uncounted := reply.Estimated && (c.onWorker.of(c.anyRole(call)).countsTokens || readsAsError(reply))
	return text == "" || brokeOff || isErrorObject || uncounted
}

var errorText = anyOf(`error`, `unavailable`, `overloaded`, `upstream`, `timed? ?out`,
	`try again`, `rate.limit`, `quota`, `\b(429|50\d)\b`)

// readsAsError reports whether a reply is a short text that speaks of a failure. An agent's honest report
// does so too, so this alone never marks an agent's reply.
func readsAsError(reply anthropic.Response) bool {
	const longest = 500
	text := reply.Content.Text()
	endsInWords := len(reply.Content.ToolUses()) == 0 && slices.Contains(turnEnds, reply.StopReason)
	return endsInWords && len(text) < longest && errorText.MatchString(text)
}

// thinkBlock matches the reasoning that some servers leave at the head of the text. The opening tag is missing if
// a chat template supplied it, and the closing tag if the reply was cut off. Reasoning may quote a closing tag
// from the evidence, so the last one counts. A text that starts with a brace or a code fence is already the answer.
var thinkBlock = anyOf(`(?s)\A\s*(?:[^\s{\x60].*)?</think(?:ing)?>`, `(?s)\A\s*<think(?:ing)?>.*`)

func withoutThinkBlock(reply anthropic.Response) anthropic.Response {
	first := slices.IndexFunc(reply.Content, func(b anthropic.Block) bool { return b.Type == anthropic.TypeText })
	if first >= 0 {
		reply.Content = slices.Clone(reply.Content)
		reply.Content[first].Text = thinkBlock.ReplaceAllString(reply.Content[first].Text, "")
	}
	return reply
}
