// Package anthropictest is a scripted Messages API server on loopback, for tests.
// It streams when asked to, and records every request.
package anthropictest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

// Key is the dummy credential that Getenv supplies.
const Key = "sk-dummy-0123456789-not-a-real-key"

const keyVariable = "MESSAGESTEST_KEY"

// Usage is what a reply reports when its script sets none.
var Usage = usage.Tokens{Input: 100, Output: 10}

// Received is a request as it arrived.
type Received struct {
	anthropic.Request
	// Number counts from 0.
	Number int
	URL    string
	Header http.Header
	Body   []byte
}

// Server is a running server. It stops when the test ends.
type Server struct {
	URL string

	mu       sync.Mutex
	received []Received
}

// New starts a server that answers with script, which may be called concurrently.
// A reply's id, model, stop reason and usage are filled in where they are unset.
func New(t testing.TB, script func(anthropic.Request) anthropic.Response) *Server {
	return NewRaw(t, func(w http.ResponseWriter, r Received) { Answer(w, r, script(r.Request)) })
}

// NewRaw starts a server whose script writes the HTTP response, so that it can
// fail: see Answer and Fail.
func NewRaw(t testing.TB, script func(http.ResponseWriter, Received)) *Server {
	server := &Server{}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received := Received{URL: r.URL.String(), Header: r.Header}
		var err error
		received.Body, err = io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(received.Body, &received.Request)
		}
		if err != nil {
			Fail(w, http.StatusBadRequest, err.Error())
			return
		}
		server.mu.Lock()
		received.Number = len(server.received)
		server.received = append(server.received, received)
		server.mu.Unlock()
		script(w, received)
	}))
	t.Cleanup(listener.Close)
	server.URL = listener.URL
	return server
}

// Requests returns the requests so far, in order.
func (s *Server) Requests() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// Endpoint returns the server's settings, for use with Getenv.
func (s *Server) Endpoint() config.Endpoint {
	return config.Endpoint{URL: s.URL, APIKeyEnv: keyVariable}
}

// Getenv is an environment that holds only Key.
func Getenv(name string) string {
	if name == keyVariable {
		return Key
	}
	return ""
}

// Answer writes reply in the form that the request asked for.
func Answer(w http.ResponseWriter, r Received, reply anthropic.Response) {
	if reply.ID == "" {
		reply.ID = fmt.Sprintf("msg_%d", r.Number)
	}
	if reply.Model == "" {
		reply.Model = r.Model
	}
	if reply.StopReason == "" {
		reply.StopReason = anthropic.StopEndTurn
		if len(reply.Content.ToolUses()) > 0 {
			reply.StopReason = anthropic.StopToolUse
		}
	}
	if reply.Usage.Total() == 0 {
		reply.Usage = Usage
	}
	_ = anthropic.Write(w, reply, r.Stream) // The caller has gone.
}

// Fail writes an error of the API.
func Fail(w http.ResponseWriter, status int, message string) {
	anthropic.WriteError(w, anthropic.NewError(status, message))
}

// Say returns a reply of text.
func Say(text string) anthropic.Response {
	return anthropic.Response{Content: anthropic.Content{anthropic.Text(text)}}
}

var calls atomic.Int64

// Call returns a reply that calls one tool, under a fresh id.
func Call(tool string, input any) anthropic.Response {
	id := fmt.Sprintf("toolu_%06d", calls.Add(1))
	return anthropic.Response{Content: anthropic.Content{anthropic.ToolUse(id, tool, input)}}
}

var lockerFile = regexp.MustCompile(`/\S+locker.txt`)

// PassDoctor is a script for doctor's checks: it calls the tool that is asked for, and repeats the result.
func PassDoctor(r anthropic.Request) anthropic.Response {
	if len(r.Tools) == 1 && strings.HasPrefix(r.Tools[0].Name, "report_") {
		return Call(r.Tools[0].Name, blankAnswer(r.Tools[0].InputSchema))
	}
	reply := Call("look_up", map[string]string{"colour": "red"})
	for _, message := range r.Messages {
		for _, block := range message.Content {
			if block.Type == anthropic.TypeToolResult {
				return Say(block.Content.Text())
			}
			file := lockerFile.FindString(block.Text)
			if file != "" && r.Tools[0].Name == "exec_command" {
				reply = Call("exec_command", map[string]string{"cmd": "cat " + file})
			} else if file != "" {
				reply = Call("Read", map[string]string{"file_path": file})
			}
		}
	}
	return reply
}

// blankAnswer returns the least that fits a flat schema.
func blankAnswer(schema json.RawMessage) map[string]any {
	var object struct {
		Properties map[string]struct{ Type string }
	}
	_ = json.Unmarshal(schema, &object) // The answer then fails the caller's check.
	blanks := map[string]any{"boolean": false, "string": "none", "array": []any{}, "integer": 0}
	answer := map[string]any{}
	for name, property := range object.Properties {
		answer[name] = blanks[property.Type]
	}
	return answer
}

// Healthy wraps a script so that it never sees a client's controls, which are answered. Whatever
// the script then gets wrong is the fault of one conversation, and not of the endpoint.
func Healthy(script func(http.ResponseWriter, Received)) func(http.ResponseWriter, Received) {
	var scripted atomic.Int64
	return func(w http.ResponseWriter, r Received) {
		if r.IsControl() {
			Answer(w, r, Say("Hello."))
			return
		}
		r.Number = int(scripted.Add(1)) - 1
		script(w, r)
	}
}

// NewHealthy is New for a script that Healthy wraps.
func NewHealthy(t testing.TB, script func(anthropic.Request) anthropic.Response) *Server {
	return NewRaw(t, Healthy(func(w http.ResponseWriter, r Received) { Answer(w, r, script(r.Request)) }))
}

// IsControl reports whether a request is one by which a client tests the endpoint.
func (r Received) IsControl() bool {
	return len(r.Messages) == 1 && len(r.System) == 0 &&
		slices.Contains([]string{"Hi", "Say hello."}, r.Messages[0].Content.Text())
}

// Asked returns the requests so far, without the controls.
func (s *Server) Asked() []Received { return slices.DeleteFunc(s.Requests(), Received.IsControl) }

// Sequence returns a script that gives the replies in order, then repeats the last.
func Sequence(replies ...anthropic.Response) func(anthropic.Request) anthropic.Response {
	var asked atomic.Int64
	return func(anthropic.Request) anthropic.Response {
		return replies[min(int(asked.Add(1)), len(replies))-1]
	}
}
