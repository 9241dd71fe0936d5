package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/trial/agent"
)

func (g *Gateway) admitResponses(body []byte) (*request, *endpoint.Rejected) {
	return g.admitTranslated(body, openai.ReadRequest, g.markFailedCalls)
}

func (g *Gateway) admitChat(body []byte) (*request, *endpoint.Rejected) {
	return g.admitTranslated(body, openai.ReadChatRequest, g.reasoning.restore)
}

// admitTranslated translates a request of one of OpenAI's APIs, completes its messages with what that API
// cannot carry, and then checks it as it would any Messages request.
func (g *Gateway) admitTranslated(
	body []byte, translate func([]byte) (anthropic.Request, error), complete func([]anthropic.Message),
) (*request, *endpoint.Rejected) {
	if err := checkSize(body); err != nil {
		return nil, refusal(http.StatusRequestEntityTooLarge, err)
	}
	r, err := translate(body)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, err)
	}
	stream := r.Stream
	r.Stream = true
	r.MaxTokens = cmp.Or(r.MaxTokens, g.options.MaxTokens)
	if r.Model == agent.ModelAlias {
		r.Model = g.options.Model
	}
	complete(r.Messages)
	// OpenAI's servers cache by themselves, but a Messages server must be told where.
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

// markFailedCalls tells the model of failed calls, if the agent words its successes so that there is no doubt.
func (g *Gateway) markFailedCalls(messages []anthropic.Message) {
	traits := g.options.Agent
	for _, message := range messages {
		for i, block := range message.Content {
			message.Content[i].IsError = block.Type == anthropic.TypeToolResult && traits.Success != nil &&
				traits.ShowsFailure(block.Content.Text())
		}
	}
}

// keptReasoning holds the reasoning of each reply with a call, by the id of its first call. A model
// needs it back, signature and all, and chat completions have no field for it.
type keptReasoning struct{ byCall sync.Map }

func (g *Gateway) writeChat(w http.ResponseWriter, reply anthropic.Response, stream bool) error {
	if calls := reply.Content.ToolUses(); len(calls) > 0 {
		g.reasoning.byCall.Store(plainID(calls[0].ID), slices.DeleteFunc(slices.Clone(reply.Content),
			func(block anthropic.Block) bool { return !strings.HasSuffix(block.Type, anthropic.TypeThinking) }))
	}
	return openai.WriteChat(w, reply, stream)
}

func (k *keptReasoning) restore(messages []anthropic.Message) {
	for i, message := range messages {
		calls := message.Content.ToolUses()
		if len(calls) == 0 {
			continue
		}
		if kept, ok := k.byCall.Load(plainID(calls[0].ID)); ok {
			messages[i].Content = slices.Concat(kept.(anthropic.Content), message.Content)
		}
	}
}
