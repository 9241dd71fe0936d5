package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

// The rules of Anthropic's prompt caching, as its documentation gives them.
const (
	// maxBreakpoints is how many blocks of a request may carry cache_control.
	maxBreakpoints = 4
	// lookBack is how many blocks are checked for an entry, from each breakpoint backwards.
	lookBack = 20
	// lifetime runs from an entry's last use.
	lifetime = 5 * time.Minute

	bytesPerToken = 4
)

// prefix is a request up to and including one block.
type prefix struct {
	hash       [sha256.Size]byte
	tokens     int64
	breakpoint bool
}

// prefixesOf goes through the tools, the system prompt and the messages, in that order.
// Another model shares nothing, and another tool_choice or thinking shares no message.
func prefixesOf(body []byte) ([]prefix, error) {
	var request struct {
		Model      string
		Tools      []anthropic.Fields
		System     anthropic.Content
		Messages   []anthropic.Message
		ToolChoice json.RawMessage `json:"tool_choice"`
		Thinking   json.RawMessage
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var prefixes []prefix
	last := prefix{hash: sha256.Sum256([]byte(request.Model))}
	breakpoints := 0
	add := func(context string, block any, fields anthropic.Fields) {
		_, last.breakpoint = fields["cache_control"]
		if last.breakpoint {
			breakpoints++
		}
		maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return name == "cache_control" })
		text, _ := json.Marshal(block) // It was decoded from JSON.
		last.hash = sha256.Sum256(fmt.Appendf(nil, "%x %s %s", last.hash, context, text))
		last.tokens += int64(len(text) / bytesPerToken)
		prefixes = append(prefixes, last)
	}
	for _, tool := range request.Tools {
		add("tool", tool, tool)
	}
	for _, block := range request.System {
		add("system", block, block.Extra)
	}
	for _, message := range request.Messages {
		for _, block := range message.Content {
			add(message.Role+string(request.ToolChoice)+string(request.Thinking), block, block.Extra)
		}
	}
	if len(prefixes) == 0 || breakpoints > maxBreakpoints {
		return nil, fmt.Errorf("the request has %d blocks and %d breakpoints", len(prefixes), breakpoints)
	}
	return prefixes, nil
}

// cache holds the time at which each entry expires.
type cache struct {
	// minTokens is the shortest prefix that is cached.
	minTokens int64
	mu        sync.Mutex
	entries   map[[sha256.Size]byte]time.Time
}

// read counts a request's input as it arrives: the longest entry found is read, the
// rest up to the last breakpoint is written, and what follows is plain input.
func (c *cache) read(prefixes []prefix, now time.Time) (tokens usage.Tokens) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var cached int64
	for i, p := range prefixes {
		if !p.breakpoint || p.tokens < c.minTokens {
			continue
		}
		cached = p.tokens
		for j := i; j >= 0 && j > i-lookBack; j-- {
			if c.entries[prefixes[j].hash].After(now) {
				c.entries[prefixes[j].hash] = now.Add(lifetime)
				tokens.CacheRead = max(tokens.CacheRead, prefixes[j].tokens)
				break
			}
		}
	}
	tokens.CacheWrite = cached - tokens.CacheRead
	tokens.Input = prefixes[len(prefixes)-1].tokens - cached
	return tokens
}

// write is called when the response begins. It makes entries at the breakpoints alone.
func (c *cache) write(prefixes []prefix, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[[sha256.Size]byte]time.Time{}
	}
	for _, p := range prefixes {
		if p.breakpoint && p.tokens >= c.minTokens {
			c.entries[p.hash] = now.Add(lifetime)
		}
	}
}
