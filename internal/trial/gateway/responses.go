package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/trial/agent"
)

// admitResponses translates a request of the Responses API, and then checks it as it
// would any Messages request.
func (g *Gateway) admitResponses(body []byte) (*request, *endpoint.Rejected) {
	if err := checkSize(body); err != nil {
		return nil, refusal(http.StatusRequestEntityTooLarge, err)
	}
	r, err := openai.ReadRequest(body)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, err)
	}
	stream := r.Stream
	r.Stream = true
	r.MaxTokens = cmp.Or(r.MaxTokens, g.options.MaxTokens)
	if r.Model == agent.ModelAlias {
		r.Model = g.options.Model
	}
	markFailedCalls(r.Messages)
	// Responses servers cache by themselves, but a Messages server must be told where.
	markLastForCache(r.System)
	if len(r.Messages) > 0 {
		markLastForCache(r.Messages[len(r.Messages)-1].Content)
	}
	body, err = json.Marshal(r)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, err)
	}
	admitted, refused := g.filter.admit(body)
	if refused == nil {
		admitted.stream = stream
	}
	return admitted, refused
}

func markLastForCache(content anthropic.Content) {
	last := len(content) - 1
	if last >= 0 {
		content[last] = content[last].Cached()
	}
}

// commandRan matches the lines that Codex puts ahead of the output of a command that
// succeeded or is still running.
var commandRan = regexp.MustCompile(
	`^(Chunk ID: \w+\n)?Wall time: .*\n(Process (exited with code 0|running .*)\n|Output:)`,
)

// markFailedCalls sets IsError, for which the Responses API has no field.
func markFailedCalls(messages []anthropic.Message) {
	for _, message := range messages {
		for i, block := range message.Content {
			text := block.Content.Text()
			message.Content[i].IsError = block.Type == anthropic.TypeToolResult && text != "" && !commandRan.MatchString(text)
		}
	}
}
