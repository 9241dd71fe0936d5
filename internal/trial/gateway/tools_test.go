package gateway

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/usage"
)

func TestAServerThatDropsToolsVoidsTheRun(t *testing.T) {
	textBytes := func(r anthropic.Request) int { return len(r.Messages[0].Content.Text()) }
	toolBytes := func(r anthropic.Request) (n int) {
		for _, tool := range r.Tools {
			n += len(tool.Description)
		}
		return n
	}
	for name, server := range map[string]struct {
		count    func(anthropic.Request) int
		requests int
		blocked  bool
	}{
		"drops them":             {func(r anthropic.Request) int { return textBytes(r) / 4 }, 3, true},
		"keeps them":             {func(r anthropic.Request) int { return (textBytes(r) + toolBytes(r)) / 4 }, 1, false},
		"keeps them, compactly":  {func(r anthropic.Request) int { return (textBytes(r) + toolBytes(r)) / 8 }, 3, false},
		"always counts the same": {func(anthropic.Request) int { return 300 }, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			upstream := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
				reply := anthropictest.Say("Here is how you might do it.")
				// llama.cpp reports a prefix that it has seen before as read from its cache.
				reply.Usage = usage.Tokens{Input: 1, CacheRead: int64(server.count(r) - 1), Output: 9}
				return reply
			})
			g := open(t, upstream, Options{})
			request := asAgent(user(strings.Repeat("task ", 240)))
			request.Tools[0].Description = strings.Repeat("tool ", 500)

			_, err := g.Send(t.Context(), request)
			assert.Len(t, upstream.Requests(), server.requests)
			if !server.blocked {
				require.NoError(t, err)
				assert.NoError(t, g.Err())
				return
			}
			require.ErrorContains(t, err, "does not show "+model+" its tools")
			assert.Equal(t, fault.Blocked, fault.ClassOf(g.Err()))
			assert.Contains(t, fault.FixOf(g.Err()), "chat template")
		})
	}
}
