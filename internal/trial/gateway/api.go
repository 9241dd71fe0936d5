package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/record"
)

// forwardedHeaders are all that an agent can set upstream. Some relays tell
// agents apart by them.
var forwardedHeaders = []string{
	"Anthropic-Beta", "Anthropic-Version", "User-Agent", "X-App", "X-Claude-Code-Session-Id",
}

// api is one of the model APIs that agents may use.
type api struct {
	admit            func(g *Gateway, body []byte) (*request, *endpoint.Rejected)
	write            func(g *Gateway, w http.ResponseWriter, reply anthropic.Response, stream bool) error
	writeStreamError func(io.Writer, *anthropic.Error) error
	ping             string
}

// apis holds them by path.
var apis = map[string]api{
	anthropic.Path:        {(*Gateway).admitMessages, (*Gateway).writeMessage, anthropic.WriteStreamError, anthropic.Ping},
	openai.ServedPath:     {(*Gateway).admitResponses, (*Gateway).writeResponse, openai.WriteStreamError, openai.Ping},
	openai.ServedChatPath: {(*Gateway).admitChat, (*Gateway).writeChat, openai.WriteChatStreamError, openai.Ping},
}

// optionalPaths are asked for by agents themselves, which do without them.
var optionalPaths = []string{anthropic.Path + "/count_tokens", "/v1/models"}

func (*Gateway) writeMessage(w http.ResponseWriter, reply anthropic.Response, stream bool) error {
	return anthropic.Write(w, reply, stream)
}

func (*Gateway) writeResponse(w http.ResponseWriter, reply anthropic.Response, stream bool) error {
	return openai.Write(w, reply, stream)
}

// Send is the Messages API in process, with the same checks and recording. An error is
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
	admitted, err := g.admit(anthropic.Path, body)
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
	api, served := apis[r.URL.Path]
	if r.Method != http.MethodPost || !served {
		const refusal = "only POST " + anthropic.Path + ", " + openai.ServedPath + " and " + openai.ServedChatPath +
			" are served"
		if r.Method != http.MethodHead && !slices.Contains(optionalPaths, r.URL.Path) {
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
	admitted, err := g.admit(r.URL.Path, body.Bytes())
	if err != nil {
		g.writeError(w, err)
		return
	}

	call := endpoint.Call{Header: http.Header{}, Beta: r.URL.Query().Get("beta") == "true"}
	for _, name := range forwardedHeaders {
		values := r.Header[name]
		if values != nil {
			call.Header[name] = values
		}
	}
	stopPings := func() bool { return false }
	if admitted.stream {
		stopPings = keepAlive(w, api.ping, g.options.KeepAlive)
	}
	reply, err := g.forward(r.Context(), admitted, call)
	// A failed write means that the agent has gone.
	streaming := stopPings()
	switch {
	case err == nil:
		_ = api.write(g, w, reply, admitted.stream)
	case streaming:
		_ = api.writeStreamError(w, forAgent(err))
	default:
		g.writeError(w, err)
	}
}

// keepAlive pings w until stop, which reports whether that began the response.
// The first ping comes late, so that most errors can still have their own status.
func keepAlive(w http.ResponseWriter, ping string, every time.Duration) (stop func() (began bool)) {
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
				_, _ = io.WriteString(w, ping)
				_ = http.NewResponseController(w).Flush()
			}
		}
	}()
	return func() bool {
		close(quit)
		return <-began
	}
}

func (g *Gateway) writeError(w http.ResponseWriter, err error) {
	w.Header().Set("X-Should-Retry", "false")
	told := forAgent(err)
	// Retries belong to the gateway. No description can switch an agent's own off, but none retries this status.
	if g.options.Agent.IsDescribed() && told.Status >= http.StatusTooManyRequests {
		told = anthropic.NewError(http.StatusBadRequest, told.Message)
	}
	anthropic.WriteError(w, told)
}

// forAgent turns an error into what the agent is told. A rejection keeps the endpoint's words, by which
// agents know to compact or to drop a feature. A fault's details stay out of the sandbox.
func forAgent(err error) *anthropic.Error {
	if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok {
		return &anthropic.Error{Status: rejected.Status, Type: rejected.Type, Message: rejected.Message}
	}
	if errors.Is(err, ErrTokenCap) {
		return anthropic.NewError(http.StatusPaymentRequired, "this session has used all its tokens")
	}
	return anthropic.NewError(http.StatusServiceUnavailable, "the model is not available")
}

func (g *Gateway) admitMessages(body []byte) (*request, *endpoint.Rejected) {
	return g.filter.admit(body)
}

func (g *Gateway) admit(path string, body []byte) (*request, error) {
	admitted, refusal := apis[path].admit(g, body)
	if refusal != nil {
		g.noteRefusal(http.MethodPost, path, refusal.Message)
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
