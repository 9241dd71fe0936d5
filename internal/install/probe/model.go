// Package probe runs a user's own agent at no cost: in a scratch copy of their
// folders, against a scripted model on loopback that records what reaches it.
package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"guardsmith/internal/llm/anthropic"
)

// Prompt is the task to give the agent. It tells the agent's own conversation from
// a subagent's.
const Prompt = "Guardsmith is verifying an installed guard."

// callsPerTurn keeps a guard of many files from taking as many requests.
const callsPerTurn = 20

// Call is a tool call that the model makes.
type Call struct {
	Tool  string
	Input map[string]string
}

// Seen is the text that reached the model.
type Seen struct {
	// Opening is the first request, and AfterFirstCall the one after the first call.
	Opening, AfterFirstCall string
	// Results holds the result of each call that the agent answered, in order.
	Results []string
}

// Model makes its first call in a turn of its own, and then the others. It speaks
// the Messages API, OpenAI's Responses API and Gemini's API. Named as the agent's
// proxy, it refuses every other request.
type Model struct {
	URL    string
	server http.Server
	calls  []Call
	// done is closed once every call has been answered.
	done chan struct{}

	mu   sync.Mutex
	made int
	seen Seen
}

// StartModel starts a model that makes the calls, of which there is at least one.
func StartModel(ctx context.Context, calls []Call) (*Model, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	m := &Model{URL: "http://" + listener.Addr().String(), calls: calls, done: make(chan struct{})}
	m.server.Handler, m.server.ReadHeaderTimeout = http.HandlerFunc(m.serve), time.Minute
	go func() { _ = m.server.Serve(listener) }() // It ends with Close.
	return m, nil
}

// Close stops the model, and returns what reached it.
func (m *Model) Close() Seen {
	_ = m.server.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

type object = map[string]any

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	var request object
	if r.Method != http.MethodPost || r.URL.IsAbs() || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.Error(w, "only model requests are served", http.StatusForbidden)
		return
	}
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/count_tokens"):
		_ = json.NewEncoder(w).Encode(object{"input_tokens": len(textOf(request)) / 4})
	case strings.HasSuffix(path, "/messages"):
		first, calls := m.nextCalls(request)
		writeMessage(w, first, calls, request["stream"] == true)
	case strings.HasSuffix(path, "/responses"):
		first, calls := m.nextCalls(request)
		writeResponse(w, first, calls)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		first, calls := m.nextCalls(request)
		writeGeminiContent(w, first, calls)
	default:
		http.NotFound(w, r)
	}
}

// nextCalls records a request, and returns the calls that answer it with the number
// of the first. A request from outside the conversation, such as for a title, gets none.
func (m *Model) nextCalls(request object) (first int, calls []Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text := textOf(request)
	if tools, _ := request["tools"].([]any); len(tools) == 0 || !strings.Contains(text, Prompt) || len(m.seen.Results) == len(m.calls) {
		return 0, nil
	}
	results := map[string]string{}
	collectResults(request, results)
	for len(m.seen.Results) < m.made {
		result, answered := results[callID(len(m.seen.Results))]
		if !answered {
			return 0, nil
		}
		m.seen.Results = append(m.seen.Results, result)
	}
	switch first = m.made; first {
	case 0:
		m.seen.Opening, m.made = text, 1
		return 0, m.calls[:1]
	case 1:
		m.seen.AfterFirstCall = text
	}
	if m.made = min(first+callsPerTurn, len(m.calls)); m.made == first {
		close(m.done)
	}
	return first, m.calls[first:m.made]
}

// callID has only letters and digits, since some agents drop other characters.
func callID(number int) string { return fmt.Sprintf("verify%06d", number) }

// collectResults finds tool results by their call's id, in the form of any of the three APIs.
func collectResults(value any, results map[string]string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			collectResults(item, results)
		}
	case object:
		for idKey, resultKey := range map[string]string{"tool_use_id": "content", "call_id": "output", "id": "response"} {
			if id, ok := value[idKey].(string); ok && value[resultKey] != nil {
				// Gemini CLI puts the tool's name before the id.
				results[id[max(0, len(id)-len(callID(0))):]] = textOf(value[resultKey])
			}
		}
		for _, field := range value {
			collectResults(field, results)
		}
	}
}

// textOf joins all the strings in a JSON value, less the names of its blocks' types.
func textOf(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return value
	case []any:
		for _, item := range value {
			parts = append(parts, textOf(item))
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "type" {
				parts = append(parts, textOf(value[key]))
			}
		}
	}
	return strings.Join(parts, "\n")
}

// lastWords end a turn that has no calls.
const lastWords = "Done."

func writeMessage(w http.ResponseWriter, first int, calls []Call, stream bool) {
	reply := anthropic.Response{ID: "msg" + callID(first), StopReason: anthropic.StopToolUse}
	for i, call := range calls {
		reply.Content = append(reply.Content, anthropic.ToolUse(callID(first+i), call.Tool, call.Input))
	}
	if len(calls) == 0 {
		reply.Content, reply.StopReason = anthropic.Content{anthropic.Text(lastWords)}, anthropic.StopEndTurn
	}
	_ = anthropic.Write(w, reply, stream) // An agent that has gone is reported by what it did not send.
}

func writeResponse(w http.ResponseWriter, first int, calls []Call) {
	response := object{"id": "resp" + callID(first)}
	events := []object{{"type": "response.created", "response": response}}
	add := func(item object) { events = append(events, object{"type": "response.output_item.done", "item": item}) }
	for i, call := range calls {
		arguments, _ := json.Marshal(call.Input) // Strings always encode.
		add(object{"type": "function_call", "call_id": callID(first + i), "name": call.Tool, "arguments": string(arguments)})
	}
	if len(calls) == 0 {
		add(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": lastWords}}})
	}
	writeEvents(w, append(events, object{"type": "response.completed", "response": response})...)
}

func writeGeminiContent(w http.ResponseWriter, first int, calls []Call) {
	var parts []object
	for i, call := range calls {
		parts = append(parts, object{"functionCall": object{"id": callID(first + i), "name": call.Tool, "args": call.Input}})
	}
	if len(calls) == 0 {
		parts = []object{{"text": lastWords}}
	}
	writeEvents(w, object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}})
}

func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, _ := json.Marshal(event) // Maps of strings always encode.
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
}
