// Package offline is the offline model: a Messages API server that plays the
// agent, the judges, the user and the refiner from each request alone. It works
// by keywords and seeded noise, so its figures say nothing about a real model.
package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/usage"
)

const (
	// maxRequestBytes is the real API's limit.
	maxRequestBytes = 32 << 20
	bytesPerToken   = 4
)

// IdleRefinerModel names a refiner whose edits change nothing that the agent does. A
// search with it must claim no gain.
const IdleRefinerModel = config.SimulatedModel + "-idle"

// Server is the offline model, listening on loopback.
type Server struct {
	// URL is the endpoint's base URL.
	URL  string
	http *http.Server
}

// Start serves the offline model on a free loopback port.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the offline model: %w", err)
	}
	server := &http.Server{Handler: Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns when Close is called.
	return &Server{URL: "http://" + listener.Addr().String(), http: server}, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() error { return s.http.Close() }

// Handler answers for every model whose id starts with config.SimulatedModel,
// whatever the key. It keeps no state between requests.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+anthropic.Path, route(serveMessage))
	mux.Handle("POST "+anthropic.Path+"/count_tokens", route(serveCount))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		anthropic.WriteError(w, anthropic.NewError(http.StatusNotFound, "no such endpoint: "+r.Method+" "+r.URL.Path))
	})
	return mux
}

// received is a request that passed the API's checks.
type received struct {
	anthropic.Request
	inputTokens int64
	noise       noise
}

type route func(http.ResponseWriter, received) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, refusal := receive(w, r)
	if refusal != nil {
		anthropic.WriteError(w, refusal)
		return
	}
	_ = serve(w, request) // A write fails only when the caller has gone.
}

func receive(w http.ResponseWriter, r *http.Request) (received, *anthropic.Error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return received{}, anthropic.NewError(http.StatusRequestEntityTooLarge, "the request is larger than 32 MiB")
	}
	request := received{inputTokens: tokensIn(len(body)), noise: noise(r.Header.Get(anthropic.TrialHeader))}
	if err == nil {
		err = json.Unmarshal(body, &request.Request)
	}
	switch {
	case err != nil:
		return received{}, anthropic.NewError(http.StatusBadRequest, "the request cannot be read: "+err.Error())
	case !strings.HasPrefix(request.Model, config.SimulatedModel):
		return received{}, anthropic.NewError(http.StatusNotFound, "model: "+request.Model)
	case len(request.Messages) == 0:
		return received{}, anthropic.NewError(http.StatusBadRequest, "messages: at least one message is required")
	}
	return request, nil
}

func serveCount(w http.ResponseWriter, request received) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(map[string]int64{"input_tokens": request.inputTokens})
}

func serveMessage(w http.ResponseWriter, request received) error {
	turn := fmt.Sprintf("%016x", request.noise.bits("turn", fmt.Sprint(len(request.Messages))))
	response := anthropic.Response{
		ID: "msg_" + turn, Model: request.Model, StopReason: anthropic.StopEndTurn,
		Content: reply(request.Request, request.noise),
	}
	written := 0
	for i, block := range response.Content {
		written += len(block.Text) + len(block.Name) + len(block.Input)
		if block.Type == anthropic.TypeToolUse {
			response.Content[i].ID = fmt.Sprintf("toolu_%s%02d", turn, i)
			response.StopReason = anthropic.StopToolUse
		}
	}
	response.Usage = usage.Tokens{Input: request.inputTokens, Output: tokensIn(written)}
	return anthropic.Write(w, response, request.Stream)
}

func tokensIn(bytes int) int64 { return int64(bytes/bytesPerToken + 1) }

// reply works out from the request which role is wanted, and plays it.
func reply(request anthropic.Request, n noise) anthropic.Content {
	if len(request.Tools) == 0 {
		if answer, asked := classifyCall(request); asked {
			return answer
		}
		return say("This is a simulated model, which answers only through tools.")
	}
	if report, ok := reports[request.Tools[0].Name]; ok {
		return report.answer(request)
	}
	c := readConversation(request)
	if feedback, ok := readFeedback(c); ok {
		return refiner{conversation: c, feedback: feedback, noise: n, onlyIdle: request.Model == IdleRefinerModel}.next()
	}
	return newAgent(c, n).next()
}

func say(text string) anthropic.Content { return anthropic.Content{anthropic.Text(text)} }

// act returns tool calls after a line that says what they are for.
func act(remark string, calls ...anthropic.Block) anthropic.Content {
	return append(say(remark), calls...)
}
