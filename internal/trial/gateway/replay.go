package gateway

import (
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/record"
)

const reminderOpening = "<system-reminder>"

// harnessOpenings start texts that an agent's own program puts in a user's message. Those of every bundled
// agent count, since one agent can start another.
func harnessOpenings(agent catalog.Agent) []string {
	openings := slices.Clone(agent.ContextPrefixes)
	for _, bundled := range catalog.All() {
		openings = append(openings, bundled.ContextPrefixes...)
	}
	return openings
}

// These bound what requests may add to a transcript. The agent's conversation has one allowance and all others
// share a second, so that a script's flood crowds out nothing of the agent's. What the model wrote is bounded by
// the token cap, and always kept.
const (
	maxRequestText   = 16 << 20
	maxRequestEvents = 20_000
	clippedText      = 500
)

// replay is one pass over the history in a request.
type replay struct {
	*transcript
	own bool
	// after is the digest of the model's message before the current one.
	after digest
	times map[utterance]int
}

// message records what is new in m. It is latest if no reply of the model follows.
func (p *replay) message(m anthropic.Message, latest bool) {
	if m.Role == anthropic.RoleAssistant {
		p.assistant(m)
		return
	}
	fromHarness := m.Role != anthropic.RoleUser
	for _, block := range m.Content {
		switch {
		case block.Type == anthropic.TypeToolResult:
			p.result(block, latest)
			// Text after a result is the harness's. In the agent's own conversation, midTurn decides that instead.
			fromHarness = fromHarness || !p.own
		case block.Type != anthropic.TypeText:
		case fromHarness:
			p.context(block.Text)
		default:
			p.user(block.Text)
		}
	}
}

func (p *replay) assistant(m anthropic.Message) {
	p.after = digestOf(m.Content.Text())
	for _, block := range m.Content {
		if block.Type == anthropic.TypeText {
			p.context(block.Text) // It is known, unless the model never said it.
		}
		if block.Type != anthropic.TypeToolUse {
			continue
		}
		id := plainID(block.ID)
		p.after = digestOf(id)
		if p.calls[id] != nil {
			continue
		}
		// An agent may replace an id altogether, but replays calls in order.
		waiting := slices.IndexFunc(p.unanswered, func(c *toolCall) bool { return c.tool == block.Name })
		if p.own && waiting >= 0 {
			p.calls[id] = p.unanswered[waiting]
			p.unanswered = slices.Delete(p.unanswered, waiting, waiting+1)
		}
	}
}

func (p *replay) result(block anthropic.Block, latest bool) {
	text := resultText(block.Content)
	call := p.calls[plainID(block.ToolUseID)]
	if call == nil {
		p.context(text)
		return
	}
	// Agents shorten old results as they replay them, so a changed old result is not recorded. A second
	// result for the latest call is recorded, since a script may have forged the first.
	if len(call.results) > 0 && !latest {
		return
	}
	// After compacting, Claude Code sends the latest result again with other reminders.
	output, _, _ := strings.Cut(text, reminderOpening)
	hash, outputHash := digestOf(text), digestOf(output)
	if slices.Contains(call.results, hash) || (p.own && call.agentsOutput == outputHash) {
		return
	}
	event := record.Event{Kind: record.ToolResult, Tool: call.tool, CallID: call.id, Text: text, IsError: block.IsError}
	if p.traits.IsDescribed() && p.traits.ShowsFailure(text) {
		event.IsError = true
	}
	if p.record(event) {
		call.results = append(call.results, hash)
		if p.own {
			call.agentsOutput = outputHash
		}
		p.unanswered = slices.DeleteFunc(p.unanswered, func(c *toolCall) bool { return c == call })
	}
}

// tokenCountdown is what Claude Code appends to results, making equal ones differ.
// Its other reminders stay, since a script's output could pose as one.
var tokenCountdown = regexp.MustCompile(
	`<system-reminder>\s*<total_tokens>\d+ tokens left</total_tokens>\s*</system-reminder>`,
)

func resultText(content anthropic.Content) string {
	parts := make([]string, len(content))
	for i, block := range content {
		parts[i] = block.Text
		if block.Type != anthropic.TypeText {
			parts[i] = "[" + block.Type + "]"
		}
	}
	text := strings.Join(parts, "\n")
	shorter := tokenCountdown.ReplaceAllString(text, "")
	if len(shorter) < len(text) {
		return strings.TrimRight(shorter, "\n")
	}
	return text
}

func (p *replay) user(text string) {
	trimmed := strings.TrimSpace(text)
	startsWith := func(opening string) bool { return strings.HasPrefix(trimmed, opening) }
	if trimmed == "" || slices.ContainsFunc(p.openings, startsWith) {
		p.context(text)
		return
	}
	said := utterance{text: digestOf(text), after: p.after}
	p.times[said]++
	said.nth = p.times[said]
	byAgent, repeated := p.said[said]
	switch {
	case byAgent, repeated && !p.own:
	case p.own && p.midTurn:
		// No user speaks between a call and the model's next reply.
		p.context(text)
		p.said[said] = true
	default:
		if p.own && p.turnOver {
			p.turn++
			p.turnOver = false
		}
		if p.record(record.Event{Kind: record.User, Text: text}) {
			p.said[said] = p.own
		}
	}
}

// context records a text the first time that it appears anywhere.
func (p *replay) context(text string) {
	hash := digestOf(text)
	if strings.TrimSpace(text) != "" && !p.known[hash] && p.record(record.Event{Kind: record.Context, Text: text}) {
		p.known[hash] = true
	}
}

// record adds an event from a request, and reports whether there was room.
func (p *replay) record(event record.Event) bool {
	used := &p.othersUsed
	if p.own {
		used = &p.ownUsed
	}
	used.events++
	used.bytes += len(event.Text)
	if used.bytes > maxRequestText {
		event.Text = strings.Clone(escape.Clip(event.Text, clippedText))
	}
	if used.events <= maxRequestEvents {
		p.add(event, p.own)
	}
	return used.events <= maxRequestEvents
}
