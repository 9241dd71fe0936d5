package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
)

func TestRepeatsOfASearchShareNothing(t *testing.T) {
	type member struct {
		searchResult
		Spend files.Spend
	}
	type group struct {
		Complete bool
		Runs     []member
		HeldOut  compare.HeldOutSpread `json:"held_out"`
		Trials   results.Trials
		Spend    files.Spend
	}
	m, _ := withModel(t)
	repeat := func(code int, more string) group {
		return harness.Decode[group](
			m.Run(strings.Fields("search --json --preset smoke --seeds 1,2 " + more)...).Expect(code),
		)
	}
	short := repeat(3, "--id g --budget-trials 4")
	require.False(t, short.Complete)
	require.Len(t, short.Runs, 2)
	assert.LessOrEqual(t, storedRecords(t, m), 4)

	g := repeat(0, "--id g")
	require.True(t, g.Complete)
	one, two := g.Runs[0], g.Runs[1]
	assert.Equal(t, []string{"g-seed1", "g-seed2"}, []string{one.ID, two.ID})
	assert.Equal(t, g.Spend.Tokens, g.Spend.Alone.Tokens)
	assert.Equal(t, one.Spend.Tokens+two.Spend.Tokens, g.Spend.Tokens)
	require.NotNil(t, g.HeldOut.Best["tokens"])
	mean := (*one.HeldOut.Overall.Best.Tokens + *two.HeldOut.Overall.Best.Tokens) / 2
	assert.InDelta(t, mean, g.HeldOut.Best["tokens"].Mean, 1e-6)

	// Under another id the same search pays nothing, and still knows its price.
	free := harness.Decode[group](m.Run(strings.Fields("search --json --preset smoke --seeds 1 --id h")...).Expect(0))
	assert.Zero(t, free.Spend.Tokens)
	assert.Positive(t, one.Spend.Roles.Refiner.Total())
	assert.Equal(t, one.Spend.Roles, free.Spend.Alone.Roles)

	assert.Contains(t, m.Run("compare", "g", "h").Expect(0).Stdout, "over the searches of g")
	assert.Contains(t, m.Run("report", "g").Expect(2).Stderr, "g-seed1, g-seed2")
}
