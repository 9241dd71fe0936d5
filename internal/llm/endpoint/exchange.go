package endpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"guardsmith/internal/llm/anthropic"
)

const (
	// maxReplyBytes allows for the longest reply arriving one token an event.
	maxReplyBytes = 64 << 20
	maxErrorBytes = 64 << 10
	bytesPerToken = 4
)

var errStalled = errors.New("stalled")

// exchange makes one HTTP request, and calls accepted when the server begins to reply.
// After a failure, only the reply's token counts may be used.
func (c *Client) exchange(
	parent context.Context,
	call Call,
	sent []byte,
	stall time.Duration,
	accepted func(),
) (anthropic.Response, *failure) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(errStalled) })
	defer watchdog.Stop()
	explain := func(f *failure) *failure {
		switch {
		case parent.Err() != nil:
			return &failure{result: Cancelled}
		case errors.Is(context.Cause(ctx), errStalled):
			return &failure{result: Stalled, cause: fmt.Sprintf("silent for %s", stall)}
		default:
			return f
		}
	}

	// RoundTrip follows no redirect, so the credential goes to this URL alone.
	response, err := c.options.Transport.RoundTrip(c.httpRequest(ctx, call, sent))
	if err != nil {
		return anthropic.Response{}, explain(c.unreachable(err))
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status says enough.
		return anthropic.Response{}, c.classify(anthropic.ParseError(status, body), response.Header)
	}

	accepted()
	body := activityReader{io.LimitReader(response.Body, maxReplyBytes), func() { watchdog.Reset(stall) }}
	reply, err := c.readReply(body)
	if err == nil {
		// Reading to the end frees the connection for the next request.
		watchdog.Reset(100 * time.Millisecond)
		_, _ = io.CopyN(io.Discard, response.Body, maxErrorBytes)
		reply, err = c.credential.redactReply(reply)
		if err == nil {
			complete(&reply, call)
			return reply, c.unanswered(call, reply)
		}
	}
	if reply.ID != "" || len(reply.Content) > 0 {
		estimateUsage(&reply, call)
	}
	paid := anthropic.Response{Usage: reply.Usage, Estimated: reply.Estimated}
	return paid, explain(c.unreadable(err, response.Header))
}

// activityReader calls alive whenever bytes are read.
type activityReader struct {
	io.Reader
	alive func()
}

func (w activityReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if n > 0 {
		w.alive()
	}
	return n, err
}

func (c *Client) unreadable(err error, header http.Header) *failure {
	if reported, ok := errors.AsType[*anthropic.Error](err); ok {
		return c.classify(reported, header)
	}
	cause := c.credential.redact(err.Error())
	switch {
	case errors.Is(err, anthropic.ErrCut):
		return &failure{result: Cut, cause: cause}
	case errors.Is(err, anthropic.ErrOtherAPI):
		return &failure{result: Blocked, cause: cause, fix: c.apiFix()}
	default:
		return &failure{result: ServerError, cause: "unreadable reply: " + cause}
	}
}

// complete fills in what compatible servers leave out and agents rely on.
func complete(reply *anthropic.Response, call Call) {
	reply.ID = cmp.Or(reply.ID, "msg_"+rand.Text())
	reply.Model = cmp.Or(reply.Model, call.Request.Model)
	seen := map[string]bool{"": true}
	for i := range reply.Content {
		block := &reply.Content[i]
		if block.Type == anthropic.TypeToolUse {
			if seen[block.ID] {
				block.ID = "toolu_" + rand.Text()
			}
			seen[block.ID] = true
		}
	}
	if (reply.StopReason == "" || reply.StopReason == anthropic.StopEndTurn) && len(reply.Content.ToolUses()) > 0 {
		reply.StopReason = anthropic.StopToolUse
	}
	// A relay can close a broken stream properly, so text without a stop reason may be half a reply.
	reply.StopReason = cmp.Or(reply.StopReason, anthropic.StopMissing)
	reply.InputDropped = inputDropped(reply.Usage.Total()-reply.Usage.Output, call.Body)
	estimateUsage(reply, call)
}

// inputDropped reports whether a server counted too few input tokens for the text that
// it was sent. A count below the smallest context in use cannot come from truncation.
func inputDropped(counted int64, body []byte) bool {
	const smallestContext, impossibleBytesPerToken = 1024, 10
	most := int(counted) * impossibleBytesPerToken
	return counted >= smallestContext && len(body) > most && textBytes(body) > most
}

// estimateUsage guesses the counts that a server left out, since a count of 0
// would switch off every cap and budget.
func estimateUsage(reply *anthropic.Response, call Call) {
	if reply.Usage.Total() == reply.Usage.Output {
		reply.Usage.Input = EstimateTokens(len(call.Body))
		reply.Estimated = true
	}
	if reply.Usage.Output == 0 && len(reply.Content) > 0 {
		content, _ := json.Marshal(reply.Content) // It was read from JSON.
		reply.Usage.Output = EstimateTokens(len(content))
		reply.Estimated = true
	}
}

// EstimateTokens guesses how many tokens a text of this many bytes has.
func EstimateTokens(bytes int) int64 { return int64(bytes+bytesPerToken-1) / bytesPerToken }
