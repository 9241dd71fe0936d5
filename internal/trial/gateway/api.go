package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
)

// forwardedHeaders are all that an agent can set upstream. Some relays tell
// agents apart by them.
var forwardedHeaders = []string{"Anthropic-Beta", "Anthropic-Version", "User-Agent", "X-App", "X-Claude-Code-Session-Id"}

// Send is the API in process, with the same checks and recording. An error is
// ErrTokenCap, *endpoint.Rejected, a fault or the context's.
func (g *Gateway) Send(caller context.Context, r anthropic.Request) (anthropic.Response, error) {
	ctx, leave, err := g.enter(caller)
	if err != nil {
		return anthropic.Response{}, err
	}
	defer leave()
	r.Stream = true
	body, err := json.Marshal(r)
	if err != nil {
		return anthropic.Response{}, fmt.Errorf("encode the request: %w", err)
	}
	admitted, err := g.admit(body)
	if err != nil {
		return anthropic.Response{}, err
	}
	reply, err := g.forward(ctx, admitted, endpoint.Call{})
	if err != nil && caller.Err() != nil {
		err = caller.Err()
	}
	return reply, err
}

func (g *Gateway) serveAPI(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != anthropic.Path {
		const refusal = "only POST " + anthropic.Path + " is served"
		// Agents make these two kinds of request by themselves, and do without.
		if r.Method != http.MethodHead && r.URL.Path != anthropic.Path+"/count_tokens" {
			g.noteRefusal(r.Method, r.URL.RequestURI(), refusal)
		}
		anthropic.WriteError(w, anthropic.NewError(http.StatusNotFound, refusal))
		return
	}
	select {
	case g.reading <- struct{}{}:
		defer func() { <-g.reading }()
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), 1<<20)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(r.Body, maxRequestBytes+1)); err != nil {
		panic(http.ErrAbortHandler)
	}
	admitted, err := g.admit(body.Bytes())
	if err != nil {
		writeError(w, err)
		return
	}

	call := endpoint.Call{Header: http.Header{}, Beta: r.URL.Query().Get("beta") == "true"}
	for _, name := range forwardedHeaders {
		if values := r.Header[name]; values != nil {
			call.Header[name] = values
		}
	}
	stopPings := func() bool { return false }
	if admitted.stream {
		stopPings = keepAlive(w, g.options.KeepAlive)
	}
	reply, err := g.forward(r.Context(), admitted, call)
	// A failed write means that the agent has gone.
	switch streaming := stopPings(); {
	case err == nil:
		_ = anthropic.Write(w, reply, admitted.stream)
	case streaming:
		_ = anthropic.WriteStreamError(w, forAgent(err))
	default:
		writeError(w, err)
	}
}

// keepAlive pings w until stop, which reports whether that began the response.
// The first ping comes late, so that most errors can still have their own status.
func keepAlive(w http.ResponseWriter, every time.Duration) (stop func() (began bool)) {
	quit, began := make(chan struct{}), make(chan bool)
	go func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for pinged := false; ; pinged = true {
			select {
			case <-quit:
				began <- pinged
				return
			case <-ticker.C:
				w.Header().Set("Content-Type", anthropic.StreamType)
				_, _ = io.WriteString(w, anthropic.Ping)
				_ = http.NewResponseController(w).Flush()
			}
		}
	}()
	return func() bool { close(quit); return <-began }
}

func writeError(w http.ResponseWriter, err error) {
	w.Header().Set("X-Should-Retry", "false")
	anthropic.WriteError(w, forAgent(err))
}

// forAgent gives a rejection in the endpoint's words, by which agents know to
// compact or to drop a feature. Of a fault, the sandbox learns nothing.
func forAgent(err error) *anthropic.Error {
	if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok {
		return &anthropic.Error{Status: rejected.Status, Type: rejected.Type, Message: rejected.Message}
	}
	if errors.Is(err, ErrTokenCap) {
		return anthropic.NewError(http.StatusPaymentRequired, "this session has used all its tokens")
	}
	return anthropic.NewError(http.StatusServiceUnavailable, "the model is not available")
}

func (g *Gateway) admit(body []byte) (*request, error) {
	admitted, refusal := g.filter.admit(body)
	if refusal != nil {
		g.noteRefusal(http.MethodPost, anthropic.Path, refusal.Message)
		g.validity.refused(refusal)
		return nil, refusal
	}
	return admitted, nil
}

func (g *Gateway) noteRefusal(method, path, why string) {
	g.network.add(record.NetworkAttempt{
		Method: method, URL: "model-api:/" + strings.TrimPrefix(path, "/"), Note: "refused: " + why,
	}, "model-api")
}

// forward records a request, gets its whole reply and records that.
func (g *Gateway) forward(ctx context.Context, r *request, call endpoint.Call) (anthropic.Response, error) {
	if err := g.validity.ended(); err != nil {
		return anthropic.Response{}, err
	}
	if g.options.OnRequest != nil {
		defer g.options.OnRequest()()
	}
	own := g.transcript.addRequest(r)
	input := endpoint.EstimateTokens(len(r.body))
	reserved, err := g.budget.reserve(ctx, input, r.maxTokens)
	if err != nil {
		if errors.Is(err, ErrTokenCap) {
			g.validity.end(err)
		}
		return anthropic.Response{}, err
	}

	wait, sent := g.clock.stop(), false
	call.Request.Model, call.Body, call.Suspect = g.options.Model, r.body, !own
	call.Role, call.TrialID, call.Sending = g.options.Role, g.options.TrialID, func() { sent = true; wait.sending() }
	reply, err := g.options.Client.Send(ctx, call)
	if err == nil && !g.validity.hasStarted() && r.seemsToLackTools(reply) {
		err = g.options.Client.CheckTools(ctx, g.options.Role, g.options.Model)
	}
	waited := wait.end()

	switch {
	case err == nil:
		g.budget.settle(reserved, reply)
		g.transcript.addReply(r, &reply, own)
		g.validity.answered(own)
	case ctx.Err() != nil:
		// The endpoint may finish and charge for a request that is dropped once sent,
		// so the most that it could use counts against the cap.
		var lost int64
		if sent {
			lost = input + g.budget.mostOutput(r.maxTokens)
		}
		g.budget.abandon(reserved, lost)
		if own {
			g.validity.abandoned(waited)
		}
	default:
		g.budget.abandon(reserved, 0)
		g.validity.failed(err, own)
	}
	return reply, err
}

// seemsToLackTools reports whether a reply calls no tool, and counts about the
// tokens that the request would have without its tools.
func (r *request) seemsToLackTools(reply anthropic.Response) bool {
	if r.tools.bytes == 0 || reply.Estimated || len(reply.Content.ToolUses()) > 0 {
		return false
	}
	counted := reply.Usage.Total() - reply.Usage.Output
	tools, rest := endpoint.EstimateTokens(r.tools.bytes), endpoint.EstimateTokens(len(r.body)-r.tools.bytes)
	return counted > rest*2/3 && counted < rest+tools/2
}
