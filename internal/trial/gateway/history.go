package gateway

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/record"
)

// billingOpening starts a system block of Claude Code's that is not for the model.
const billingOpening = "x-anthropic-billing-header:"

// history builds the transcript. What the model said and called comes only from
// its replies, so it cannot be forged or withheld. Requests supply the rest, and
// can only add to it.
type history struct {
	mu     sync.Mutex
	events []record.Event
	agent  *identity
	turn   int
	// midTurn is set while the agent's latest reply called a tool, and turnOver
	// from a reply that called none until the user's next words.
	midTurn, turnOver bool

	calls map[string]*toolCall
	// unanswered holds the calls without a result, oldest first.
	unanswered []*toolCall
	// known holds every text of the model or the harness. said holds the users',
	// with whether the agent sent it, since a script could send the words first.
	known map[digest]bool
	said  map[utterance]bool
	// shown holds every text in a request that the model answered.
	shown               map[string]bool
	ownUsed, othersUsed allowance
}

type toolCall struct {
	id, tool string
	results  []digest
	// agentsOutput is the result that the agent itself gave, without its reminders.
	agentsOutput digest
}

// utterance tells a user's text from the same words said at another point.
type utterance struct {
	text, after digest
	nth         int
}

type allowance struct{ bytes, events int }

// identity recognises the agent's own requests by the tools or the system prompt
// of the first, which a script in the sandbox is not shown.
type identity struct {
	tools  digest
	prompt string
}

func identityOf(r *request) identity {
	id := identity{tools: r.tools.hash}
	for _, block := range r.system {
		if len(block.Text) > len(id.prompt) {
			id.prompt = block.Text
		}
	}
	return id
}

func (id identity) matches(other identity) bool {
	return id == other || (id.tools != digest{} && id.tools == other.tools) || (id.prompt != "" && id.prompt == other.prompt)
}

func newHistory() *history {
	return &history{
		calls: map[string]*toolCall{}, known: map[digest]bool{}, said: map[utterance]bool{}, shown: map[string]bool{},
	}
}

// addRequest records what is new in r, and reports whether r is the agent's own.
func (h *history) addRequest(r *request) (own bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := identityOf(r)
	// Until the model has answered, every request is the agent's. One without
	// tools may be a mere preliminary, such as asking for a title.
	if h.agent == nil || len(h.shown) == 0 || (h.agent.tools == digest{} && len(h.calls) == 0 && id.tools != digest{}) {
		h.agent = &id
	}
	replay := replay{history: h, own: h.agent.matches(id), times: map[utterance]int{}}
	for _, block := range r.system {
		if !strings.HasPrefix(block.Text, billingOpening) {
			replay.context(block.Text)
		}
	}
	latest := len(r.messages)
	for latest > 0 && r.messages[latest-1].Role != anthropic.RoleAssistant {
		latest--
	}
	for i, message := range r.messages {
		replay.message(message, i >= latest)
	}
	return replay.own
}

// addReply records a reply. It first renames any call whose id was used before,
// as by servers that number calls from 0 in every reply.
func (h *history) addReply(r *request, reply *anthropic.Response, own bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markShown(r)
	if own {
		h.midTurn = len(reply.Content.ToolUses()) > 0
		h.turnOver = !h.midTurn
	}
	for i := range reply.Content {
		block := &reply.Content[i]
		switch {
		case block.Type == anthropic.TypeText && strings.TrimSpace(block.Text) != "":
			h.known[digestOf(block.Text)] = true
			h.add(record.Event{Kind: record.Assistant, Text: block.Text}, own)
		case block.IsCall():
			for h.calls[plainID(block.ID)] != nil {
				block.ID += fmt.Sprintf("x%d", len(h.calls))
			}
			call := &toolCall{id: block.ID, tool: block.Name}
			h.calls[plainID(block.ID)] = call
			if block.Type == anthropic.TypeToolUse {
				h.unanswered = append(h.unanswered, call)
			}
			h.add(record.Event{Kind: record.ToolCall, Tool: call.tool, CallID: call.id, Input: block.Input}, own)
		case block.ToolUseID != "":
			result := record.Event{Kind: record.ToolResult, CallID: block.ToolUseID, Text: string(block.Extra["content"])}
			if call := h.calls[plainID(block.ToolUseID)]; call != nil {
				result.Tool = call.tool
			}
			h.add(result, own)
		}
	}
}

func (h *history) markShown(r *request) {
	h.shown[""] = true
	for _, description := range r.tools.descriptions {
		h.shown[description] = true
	}
	var mark func(anthropic.Content)
	mark = func(content anthropic.Content) {
		for _, block := range content {
			h.shown[block.Text] = true
			mark(block.Content)
		}
	}
	mark(r.system)
	for _, message := range r.messages {
		mark(message.Content)
	}
}

func (h *history) add(event record.Event, own bool) {
	event.Turn, event.Side = h.turn, !own
	h.events = append(h.events, event)
}

func (h *history) snapshot() []record.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

func (h *history) saw(text string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for shown := range h.shown {
		if strings.Contains(shown, text) {
			return true
		}
	}
	return false
}

// plainID drops what OpenClaw drops from an id when it replays a call.
func plainID(id string) string {
	return strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') {
			return r
		}
		return -1
	}, id)
}

func digestOf(text string) digest { return sha256.Sum256([]byte(strings.TrimSpace(text))) }
