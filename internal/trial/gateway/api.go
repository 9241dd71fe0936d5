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
