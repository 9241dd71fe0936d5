package present

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/output/text"
	"guardsmith/internal/usage"
)

func TestTheCachedLine(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := s.Eval("eval-1", cell("guard", "full", "arb"))
	cached := usage.Spend{
		Agent: usage.Tokens{CacheRead: 75, CacheWrite: 5, Output: 900}, Judge: usage.Tokens{Input: 20},
	}
	uncached := usage.Spend{Agent: usage.Tokens{Input: 100}}
	estimated := cached
	estimated.Estimated = true
	for name, c := range map[string]struct {
		tokens    usage.Spend
		simulated bool
		want      string
	}{
		"every role's input counts":    {tokens: cached, want: "75%"},
		"an endpoint without a cache":  {tokens: uncached, want: "0%"},
		"a simulation with a cache":    {tokens: cached, simulated: true, want: "75%"},
		"a simulation without a cache": {tokens: uncached, simulated: true},
		"estimated counts":             {tokens: estimated},
		"no input":                     {},
	} {
		run.Paid.Tokens, run.Simulated = c.tokens, c.simulated
		got := printed(t, s, run, "/runs/e", text.Table)
		if c.want == "" {
			assert.NotContains(t, got, "Cached", name)
		} else {
			assert.Regexp(t, `(?m)^\s*Cached\s+`+c.want+` of the input tokens were read from the prompt cache$`, got,
				name)
		}
	}
}
