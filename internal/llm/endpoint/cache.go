package endpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"guardsmith/internal/llm/anthropic"
)

// The Messages API's rules for its prompt cache.
const (
	maxCacheMarks = 4
	// minCachedBytes is the size of the shortest prefix that most models cache.
	minCachedBytes = 1024 * bytesPerToken
	// cacheLifetime runs from an entry's last use.
	cacheLifetime = 5 * time.Minute
)

// longestCacheWait bounds the wait for another request to write a shared prefix.
const longestCacheWait = 10 * time.Second

var cacheMark = []byte(`"cache_control"`)

// prompt holds the parts of a Messages request that the cache covers, undecoded.
type prompt struct {
	Model, Tools, System json.RawMessage
	Messages             []json.RawMessage
}

// prepareForCache marks the end of the prompt, and waits if another request is writing its start
// to the cache. Neither changes what the model reads. Call began when the reply begins or fails.
func (s *sender) prepareForCache(ctx context.Context) (began func(), err error) {
	var p prompt
	marks := bytes.Count(s.call.Body, cacheMark)
	// A request that a script in a sandbox may have made must not delay other trials.
	mayCache := s.api.isMessages() && !s.call.Suspect && marks > 0
	if !mayCache || json.Unmarshal(s.call.Body, &p) != nil {
		return func() {}, nil
	}
	if marks < maxCacheMarks {
		s.markedBody = markFinalSystemMessage(s.call.Body, p.Messages)
	}
	if !bytes.Contains(p.System, cacheMark) || len(p.Tools)+len(p.System) < minCachedBytes {
		return func() {}, nil
	}
	return s.prefixes.await(ctx, sha256.Sum256(slices.Concat(p.Model, p.Tools, p.System)))
}

// markFinalSystemMessage returns the request with a cache mark on the plain system message that
// ends it, or nil if it has none. With its beta features off, Claude Code leaves that message,
// which lists the skills, unmarked, so it would be paid for in full twice.
func markFinalSystemMessage(body []byte, messages []json.RawMessage) []byte {
	var last map[string]string
	if len(messages) == 0 || json.Unmarshal(messages[len(messages)-1], &last) != nil {
		return nil
	}
	isPlainSystem := len(last) == 2 && last["role"] == anthropic.RoleSystem
	if !isPlainSystem || strings.TrimSpace(last["content"]) == "" {
		return nil
	}
	// All of this was decoded from JSON, so none of it can fail.
	messages[len(messages)-1], _ = json.Marshal(anthropic.Message{
		Role: anthropic.RoleSystem, Content: anthropic.Content{anthropic.Text(last["content"]).Cached()},
	})
	request, _ := decodeObject(body)
	request["messages"] = messages
	marked, _ := json.Marshal(request)
	return marked
}

// dropAddedMark gives up our own cache mark after a failure that it may have caused, and
// reports whether the request should be sent again at once.
func (s *sender) dropAddedMark(f *failure) bool {
	refused := f.result == Invalid && !f.rejected().Filtered
	if s.markedBody == nil || !refused && f.result != ServerError {
		return false
	}
	s.markedBody = nil
	return refused
}

// sharedPrefixes knows which tools and system prompts this worker has lately sent to an endpoint.
// A cache entry can be read only once the reply that writes it has begun, so requests that
// left together would each pay to write it.
type sharedPrefixes struct {
	mu     sync.Mutex
	byHash map[prefixHash]*sharedPrefix
}

type prefixHash = [sha256.Size]byte

type sharedPrefix struct {
	// written is closed when the first request's reply begins, or when that request fails.
	written chan struct{}
	// waitEnds is when the other requests stop waiting for that.
	waitEnds, lastUsed time.Time
}

// await lets the first request with a prefix go at once, and holds the others until that
// one calls began, for at most longestCacheWait. began may be called more than once.
func (p *sharedPrefixes) await(ctx context.Context, hash prefixHash) (began func(), err error) {
	prefix, first := p.use(hash)
	if first {
		return sync.OnceFunc(func() { close(prefix.written) }), nil
	}
	select {
	case <-prefix.written:
	case <-time.After(time.Until(prefix.waitEnds)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return func() {}, nil
}

func (p *sharedPrefixes) use(hash prefixHash) (prefix *sharedPrefix, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	expired := func(_ prefixHash, prefix *sharedPrefix) bool { return now.Sub(prefix.lastUsed) > cacheLifetime }
	prefix = p.byHash[hash]
	first = prefix == nil || expired(hash, prefix)
	if first {
		maps.DeleteFunc(p.byHash, expired)
		prefix = &sharedPrefix{written: make(chan struct{}), waitEnds: now.Add(longestCacheWait)}
		p.byHash[hash] = prefix
	}
	prefix.lastUsed = now
	return prefix, first
}
