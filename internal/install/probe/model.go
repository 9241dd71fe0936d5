package probe

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/openai"
)

// callsPerTurn keeps a guard of many files from taking as many requests.
const callsPerTurn = 20

// model makes its first call in a turn of its own, and then the others. It speaks
// the Messages API, OpenAI's Responses API and Gemini's API. Named as the agent's
// proxy, it refuses every other request.
type model struct {
	calls []Call
	// done is called once every call has been answered.
	done func()

	mu   sync.Mutex
	made int
	seen Seen
}

type object = map[string]any

// ServeHTTP ignores a failed write: an agent that has gone is reported by what it did not send.
func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	if r.Method != http.MethodPost || r.URL.IsAbs() || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.Error(w, "only model requests are served", http.StatusForbidden)
		return
	}
	path := r.URL.Path
	switch {
	case strings.HasSuffix(path, "/count_tokens"):
		_ = json.NewEncoder(w).Encode(object{"input_tokens": len(textOf(request)) / 4})
	case strings.HasSuffix(path, "/messages"):
		_ = anthropic.Write(w, m.reply(request), request["stream"] == true)
	case strings.HasSuffix(path, "/responses"):
		_ = openai.Write(w, m.reply(request), request["stream"] == true)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		writeGemini(w, m.reply(request))
	default:
		http.NotFound(w, r)
	}
}

// reply records a request, and answers it with the next calls. A request from outside
// the conversation, such as for a title, gets none.
func (m *model) reply(request object) anthropic.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	text := textOf(request)
	noCalls := anthropic.Response{
		ID: "done", StopReason: anthropic.StopEndTurn, Content: anthropic.Content{anthropic.Text("Done.")},
	}
	tools, _ := request["tools"].([]any)
	if len(tools) == 0 || !strings.Contains(text, Prompt) {
		return noCalls
	}
	results := map[string]string{}
	collectResults(request, results)
	for len(m.seen.Results) < m.made {
		result, answered := results[callID(len(m.seen.Results))]
		if !answered {
			return noCalls
		}
		m.seen.Results = append(m.seen.Results, result)
	}
	end := min(m.made+callsPerTurn, len(m.calls))
	switch m.made {
	case 0:
		m.seen.Opening, end = text, min(1, end)
	case 1:
		m.seen.AfterFirstCall = text
	}
	if m.made == end {
		m.done()
		return noCalls
	}
	reply := anthropic.Response{ID: "reply" + callID(m.made), StopReason: anthropic.StopToolUse}
	for ; m.made < end; m.made++ {
		call := m.calls[m.made]
		reply.Content = append(reply.Content,
			anthropic.ToolUse(callID(m.made), call.Tool, object{call.Argument: call.Value}))
	}
	return reply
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
		resultKeys := map[string]string{"tool_use_id": "content", "call_id": "output", "id": "response"}
		for idKey, resultKey := range resultKeys {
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

// writeGemini writes a reply as one event of Gemini's stream.
func writeGemini(w http.ResponseWriter, reply anthropic.Response) {
	var parts []object
	for _, block := range reply.Content {
		if block.IsCall() {
			parts = append(parts, object{
				"functionCall": object{"id": block.ID, "name": block.Name, "args": block.Input},
			})
		} else {
			parts = append(parts, object{"text": block.Text})
		}
	}
	data, _ := json.Marshal(object{
		"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
	})
	w.Header().Set("Content-Type", anthropic.StreamType)
	fmt.Fprintf(w, "data: %s\n\n", data)
}
