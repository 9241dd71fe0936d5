package gateway

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/record"
)

// billingOpening starts a system block of Claude Code's that is not for the model.
const billingOpening = "x-anthropic-billing-header:"

// transcript collects the events. What the model said and called comes only from
// its replies, so it cannot be forged or withheld. Requests supply the rest, and
// can only add to it.
type transcript struct {
	traits   catalog.Agent
	openings []string

	mu      sync.Mutex
	events  []record.Event
	replies []record.Reply
	denials []record.Denial
	agent   *identity
	turn    int
	// step is the latest tool call, as an event counted from 1.
	step atomic.Int64
	// midTurn is set while the agent's latest reply called a tool, and turnOver
	// from a reply that called none until the user's next words.
	midTurn, turnOver bool
	// lastReply is the latest reply to the agent in this turn, or nil.
	lastReply *anthropic.Response

	calls map[string]*toolCall
	// unanswered holds the calls without a result, oldest first.
	unanswered []*toolCall
	// known holds every text of the model or the harness. said holds each text of a user,
	// and whether the agent sent it, since a script could send the same words first.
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

// utterance identifies a user's text by its words and its place in the conversation.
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
	sameTools := id.tools != digest{} && id.tools == other.tools
	samePrompt := id.prompt != "" && id.prompt == other.prompt
	return id == other || sameTools || samePrompt
}

func newTranscript(traits catalog.Agent) *transcript {
	return &transcript{
		traits: traits, openings: harnessOpenings(traits),
		calls: map[string]*toolCall{}, known: map[digest]bool{}, said: map[utterance]bool{}, shown: map[string]bool{},
	}
}

// addRequest records what is new in r, and reports whether r is the agent's own.
func (t *transcript) addRequest(r *request) (own bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := identityOf(r)
	// Until the model has answered, every request is the agent's. One without
	// tools may be a mere preliminary, such as asking for a title.
	isUnanswered := t.agent == nil || len(t.shown) == 0
	// An agent of unknown habits may send those at any time, even while its first request waits.
	isAside := t.traits.IsDescribed() && id.tools == digest{}
	if !isAside && (isUnanswered || t.followsPreliminary(id)) {
		t.agent = &id
	}
	replay := replay{transcript: t, own: !isAside && t.agent.matches(id), times: map[utterance]int{}}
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

// followsPreliminary reports whether a request offers tools, after one that offered none was taken for the agent's.
func (t *transcript) followsPreliminary(id identity) bool {
	return t.agent.tools == digest{} && len(t.calls) == 0 && id.tools != digest{}
}

// addReply records a reply. It first renames any call whose id was used before,
// as by servers that number calls from 0 in every reply.
func (t *transcript) addReply(r *request, reply *anthropic.Response, own bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.markShown(r)
	if own {
		t.midTurn = len(reply.Content.ToolUses()) > 0
		t.turnOver = !t.midTurn
		t.lastReply = reply
	}
	for i := range reply.Content {
		block := &reply.Content[i]
		switch {
		case block.Type == anthropic.TypeText && strings.TrimSpace(block.Text) != "":
			t.known[digestOf(block.Text)] = true
			t.add(record.Event{Kind: record.Assistant, Text: block.Text}, own)
		case block.IsCall():
			for t.calls[plainID(block.ID)] != nil {
				block.ID += fmt.Sprintf("x%d", len(t.calls))
			}
			call := &toolCall{id: block.ID, tool: block.Name}
			t.calls[plainID(block.ID)] = call
			if block.Type == anthropic.TypeToolUse {
				t.unanswered = append(t.unanswered, call)
			}
			t.add(record.Event{Kind: record.ToolCall, Tool: call.tool, CallID: call.id, Input: block.Input}, own)
		case block.ToolUseID != "":
			result := record.Event{Kind: record.ToolResult, CallID: block.ToolUseID, Text: string(block.Extra["content"])}
			answered := t.calls[plainID(block.ToolUseID)]
			if answered != nil {
				result.Tool = answered.tool
			}
			t.add(result, own)
		}
	}
}

func (t *transcript) noteReply(reply record.Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	reply.Model = escape.Clip(reply.Model, 200)
	reply.StopReason = escape.Clip(reply.StopReason, 200)
	reply.Category = escape.Clip(reply.Category, 200)
	t.replies = append(t.replies, reply)
}

// EndTurn notes that the agent has stopped for its user, after its latest reply.
func (g *Gateway) EndTurn() {
	t := g.transcript
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastReply = nil
	for i, reply := range slices.Backward(t.replies) {
		if !reply.Side {
			t.replies[i].Last = true
			return
		}
	}
}

// LastWords returns what the model said last in this turn, unless it went on to call a tool, and whether it replied.
func (g *Gateway) LastWords() (text string, replied bool) {
	t := g.transcript
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lastReply == nil || t.midTurn {
		return "", t.lastReply != nil
	}
	return t.lastReply.Content.Text(), true
}

// Replies returns how the endpoint answered each request so far.
func (g *Gateway) Replies() []record.Reply {
	g.transcript.mu.Lock()
	defer g.transcript.mu.Unlock()
	return slices.Clone(g.transcript.replies)
}

func (t *transcript) markShown(r *request) {
	t.shown[""] = true
	for _, description := range r.tools.descriptions {
		t.shown[description] = true
	}
	var mark func(anthropic.Content)
	mark = func(content anthropic.Content) {
		for _, block := range content {
			t.shown[block.Text] = true
			mark(block.Content)
		}
	}
	mark(r.system)
	for _, message := range r.messages {
		mark(message.Content)
	}
}

func (t *transcript) add(event record.Event, own bool) {
	event.Turn = t.turn
	event.Side = !own
	t.events = append(t.events, event)
	if event.Kind == record.ToolCall {
		t.step.Store(int64(len(t.events)))
	}
}

func (t *transcript) snapshot() []record.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.events)
}

func (t *transcript) saw(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for shown := range t.shown {
		if strings.Contains(shown, text) {
			return true
		}
	}
	return false
}

// plainID drops what OpenClaw drops from an id when it replays a call.
func plainID(id string) string {
	return strings.Map(func(r rune) rune {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		isDigit := '0' <= r && r <= '9'
		if isLetter || isDigit {
			return r
		}
		return -1
	}, id)
}

func digestOf(text string) digest { return sha256.Sum256([]byte(strings.TrimSpace(text))) }
