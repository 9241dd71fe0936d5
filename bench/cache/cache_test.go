package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
)

func TestTheCacheFollowsTheDocumentedRules(t *testing.T) {
	// Each block is 100 tokens, with its JSON.
	block := func(letter string) anthropic.Block { return anthropic.Text(strings.Repeat(letter, 375)) }
	request := func(blocks ...anthropic.Block) []prefix {
		body, err := json.Marshal(anthropic.Request{Model: "m", Messages: []anthropic.Message{anthropic.User(blocks...)}})
		require.NoError(t, err)
		prefixes, err := prefixesOf(body)
		require.NoError(t, err)
		return prefixes
	}
	a, b, c := block("a"), block("b"), block("c")
	now, store := time.Now(), &cache{minTokens: 200}
	first := request(a.Cached(), b, c.Cached(), a)
	for range 2 {
		assert.Equal(t, usage.Tokens{CacheWrite: 300, Input: 100}, store.read(first, now), "before any response has begun")
	}
	store.write(first, now)

	after := func(blocks int) []prefix {
		return request(
			slices.Concat(
				[]anthropic.Block{a, b, c},
				slices.Repeat([]anthropic.Block{a}, blocks-1),
				[]anthropic.Block{b.Cached()},
			)...)
	}
	assert.Equal(t, usage.Tokens{CacheRead: 300, CacheWrite: 1900}, store.read(after(19), now))
	assert.Zero(t, store.read(after(20), now).CacheRead, "beyond the look-back")
	assert.Zero(t, store.read(request(a, b.Cached()), now).CacheRead, "no entry was made at a block without a breakpoint")
	assert.Equal(t, usage.Tokens{Input: 100}, store.read(request(a.Cached()), now), "too short")
	assert.Equal(t, usage.Tokens{Input: 300}, store.read(request(a, b, c), now), "no breakpoint")
	assert.Zero(t, store.read(request(b, b, c.Cached()), now).CacheRead, "another prefix")
	assert.Zero(t, store.read(first, now.Add(lifetime)).CacheRead, "expired")
}
