package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/offline"
)

// Key is the credential that a Model's Env hands out. It must turn up nowhere else.
const Key = "dummy-key-for-tests-7c1e94d2"

// Request is what a Model notes of a request.
type Request struct {
	// Trial is the opaque id that all requests of one trial, or of one verdict, carry.
	Trial string
	Model string
	// Tool is the tool that a judge or the simulated user must answer with. An agent has none.
	Tool string
	// Opening marks the first request of an agent's trial or session.
	Opening bool
}

// Intercept may answer a request in the model's place, and reports whether it did.
type Intercept func(w http.ResponseWriter, r *http.Request, request Request) (answered bool)

// Model is the offline model on a loopback port, reached as a real endpoint is.
type Model struct {
	URL string

	mu        sync.Mutex
	requests  []Request
	intercept Intercept
}

// NewModel starts a model for the length of a test.
func NewModel(t testing.TB) *Model {
	m, offline := &Model{}, offline.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		request := noteOf(r, body)
		m.mu.Lock()
		m.requests = append(m.requests, request)
		intercept := m.intercept
		m.mu.Unlock()
		if intercept == nil || !intercept(w, r, request) {
			offline.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	m.URL = server.URL
	return m
}

func noteOf(r *http.Request, body []byte) Request {
	type message struct{ Role string }
	var fields struct {
		Model      string
		Messages   []message
		ToolChoice struct{ Name string } `json:"tool_choice"`
	}
	// The model itself refuses a body that is not JSON.
	_ = json.Unmarshal(body, &fields)
	return Request{
		Trial: r.Header.Get(anthropic.TrialHeader), Model: fields.Model, Tool: fields.ToolChoice.Name,
		Opening: fields.ToolChoice.Name == "" && !slices.Contains(fields.Messages, message{Role: "assistant"}) &&
			!slices.ContainsFunc(laterOpenings(), func(prompt []byte) bool { return bytes.Contains(body, prompt) }),
	}
}

// laterOpenings holds the prompts with which the sample's tasks begin a second conversation, as JSON has them.
var laterOpenings = sync.OnceValue(func() (prompts [][]byte) {
	sample, err := dataset.Sample(dataset.Options{})
	if err != nil {
		panic(err)
	}
	all, err := sample.List("all")
	if err != nil {
		panic(err)
	}
	for _, instance := range all.Instances {
		for _, turn := range instance.Task.NewSessions {
			quoted, _ := json.Marshal(instance.Task.Sessions[turn]) // A string always encodes.
			prompts = append(prompts, bytes.Trim(quoted, `"`))
		}
	}
	return prompts
})

// Env points every role at the model, with the builtin agent.
func (m *Model) Env() []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + m.URL, "ANTHROPIC_API_KEY=" + Key,
		"GUARDSMITH_MODEL=" + config.SimulatedModel, "GUARDSMITH_AGENT=" + config.AgentBuiltin,
	}
}

// Intercept puts a function in front of the model. Nil takes it away.
func (m *Model) Intercept(intercept Intercept) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = intercept
}

// Requests returns every request so far, intercepted ones too.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Openings counts how often each trial or refinement has been begun.
func (m *Model) Openings() map[string]int {
	openings := map[string]int{}
	for _, request := range m.Requests() {
		if request.Opening {
			openings[request.Trial]++
		}
	}
	return openings
}
