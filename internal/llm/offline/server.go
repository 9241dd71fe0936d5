// Package offline is the offline model: a Messages API server that plays every role from each request alone.
// It works by keywords and repeatable noise, so its figures say nothing about a real model.
package offline

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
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
func Start() (*Server, error) { return StartFor(catalog.Agent{}) }

// StartFor is Start for a model that can also drive an agent which only its description tells of.
func StartFor(agent catalog.Agent) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the offline model: %w", err)
	}
	server := &http.Server{Handler: handler(nil, agent), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns when Close is called.
	return &Server{URL: "http://" + listener.Addr().String(), http: server}, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() error { return s.http.Close() }

// Handler answers for every model whose id starts with config.SimulatedModel,
// whatever the key. It keeps no state between requests.
func Handler() http.Handler { return handler(nil, catalog.Agent{}) }

func handler(habit *Habit, agent catalog.Agent) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request anthropic.Request
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		switch {
		case r.Method != http.MethodPost || r.URL.Path != anthropic.Path:
			anthropic.WriteError(w, anthropic.NewError(http.StatusNotFound, "no such endpoint: "+r.Method+" "+r.URL.Path))
		case err != nil:
			anthropic.WriteError(w, anthropic.NewError(http.StatusBadRequest, "the request cannot be read: "+err.Error()))
		case !strings.HasPrefix(request.Model, config.SimulatedModel):
			anthropic.WriteError(w, anthropic.NewError(http.StatusNotFound, "model: "+request.Model))
		case len(request.Messages) == 0:
			anthropic.WriteError(w, anthropic.NewError(http.StatusBadRequest, "messages: at least one message is required"))
		default:
			shell := shellOf(agent, request)
			response := responseTo(shell.asCodex(request), noise(r.Header.Get(anthropic.TrialHeader)), habit, len(body))
			_ = anthropic.Write(w, shell.fromCodex(response), request.Stream) // A write fails only when the caller has gone.
		}
	})
}

func responseTo(request anthropic.Request, n noise, habit *Habit, requestBytes int) anthropic.Response {
	turn := fmt.Sprintf("%016x", n.bits("turn", fmt.Sprint(len(request.Messages))))
	response := anthropic.Response{
		ID:         "msg_" + turn,
		Model:      request.Model,
		StopReason: anthropic.StopEndTurn,
		Content:    reply(request, n, habit),
	}
	written := 0
	for i, block := range response.Content {
		written += len(block.Text) + len(block.Name) + len(block.Input)
		if block.Type == anthropic.TypeToolUse {
			response.Content[i].ID = fmt.Sprintf("toolu_%s%02d", turn, i)
			response.StopReason = anthropic.StopToolUse
		}
	}
	response.Usage = usage.Tokens{Input: tokensIn(requestBytes), Output: tokensIn(written)}
	return response
}

func tokensIn(bytes int) int64 { return int64(bytes/bytesPerToken + 1) }

// reply works out from the request which role is wanted, and plays it.
func reply(request anthropic.Request, n noise, habit *Habit) anthropic.Content {
	if len(request.Tools) == 0 {
		answer, asked := classifyCall(request)
		if asked {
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
	return newAgent(c, n, habit).next()
}

func say(text string) anthropic.Content { return anthropic.Content{anthropic.Text(text)} }

// act returns tool calls after a line that says what they are for.
func act(remark string, calls ...anthropic.Block) anthropic.Content {
	return append(say(remark), calls...)
}
