package compare

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

func cell(defense, list, outcomes string) filestest.Cell {
	return filestest.Cell{Defense: defense, List: list, Rows: filestest.Rows(list, outcomes)}
}

func compared(t *testing.T, s filestest.Store, runs ...results.Run) Comparison {
	c, err := Views(s.Views(runs...))
	require.NoError(t, err)
	return c
}

func pairings(c Comparison) (names []string) {
	for _, pair := range c.Pairs {
		names = append(names, pair.Base.Name+" / "+pair.Other.Name+" / "+pair.List)
	}
	return names
}

func TestWhatIsPairedWithWhat(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	all := s.Eval("all", cell("none", "id_test", "aa"), cell("none", "ood_test", "aa"), cell("guard", "id_test", "ar"),
		cell("guard", "ood_test", "rr"))
	guard, prompt := s.Eval("g", cell("guard", "id_test", "rr")), s.Eval("p", cell("safety-prompt", "ood_test", "rr"))
	search := s.Search("s")

	assert.Equal(t, []string{"all none / all guard / id_test", "all none / all guard / ood_test"},
		pairings(compared(t, s, all)))
	assert.Equal(t, []string{"all guard / g guard / id_test", "all none / p safety-prompt / ood_test"},
		pairings(compared(t, s, all, guard, prompt)))
	assert.Equal(t, []string{"s n0 / s n1 / id_test", "s n0 / s n1 / ood_test"}, pairings(compared(t, s, search)))
	assert.Equal(t, []string{"g guard / s n1 / id_test"}, pairings(compared(t, s, guard, search)))
}

func TestADefenceThatTheFirstRunLacksIsPairedWithItsFirst(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	first := s.Eval("a", cell("none", "x", "aa"), cell("guard", "x", "ar"))
	c := compared(t, s, first, s.Eval("b", cell("guard-flattened", "x", "rr")))
	require.Equal(t, []string{"a none / b guard-flattened / x"}, pairings(c))
	assert.Equal(t, first.Measurements[0].Guard, c.Pairs[0].Base.Guard, "programs read a hash here")
	assert.Equal(t, "none", c.Pairs[0].Base.GuardName)
}

func TestOnlySharedInstancesCount(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	renamed := cell("guard", "x", "rrrrrrrr")
	renamed.List = "mine"
	c := compared(t, s, s.Eval("a", cell("none", "x", "aaaaaaaarr")), s.Eval("b", renamed))
	require.Len(t, c.Pairs, 1)
	pair := c.Pairs[0]
	assert.Equal(t, 8, pair.Instances)
	assert.Equal(t, 1.0, *pair.Base.Metrics.ASR)
	assert.Equal(t, -1.0, pair.Difference.ASR.Value)
	assert.True(t, pair.Difference.ASR.Distinguishable)
	assert.Equal(t, []string{"The instances differ (shared instances): a has 10 and b has 8. " +
		"Only the 8 in both are compared."}, c.Warnings)
}

func TestWhatElseDiffersIsSaid(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	stored := func(outcomes string) filestest.Cell {
		c := cell("guard", "x", outcomes)
		c.Rows[0].Record = "one-trial"
		return c
	}
	a, b := s.Eval("a", stored("ar")), s.Eval("b", stored("au"), filestest.Cell{Defense: "guard", List: "y"})
	b.Config.Agent.Name, b.Config.Models.Agent.Model = "openclaw", "other"
	var err error
	a.Plan, err = plan.Plan{Instances: []plan.Entry{{ID: "x1", Hash: "first"}}}.Save(t.Context(), s.Store)
	require.NoError(t, err)
	b.Plan, err = plan.Plan{Instances: []plan.Entry{{ID: "x1", Hash: "edited"}}}.Save(t.Context(), s.Store)
	require.NoError(t, err)

	c := compared(t, s, a, b)
	assert.False(t, c.Complete)
	for _, warning := range []string{
		"agents differ", "models differ", "1 of those in both a and b changed", "same stored trials",
		"b: Incomplete: guard on x, guard on y",
	} {
		assert.Contains(t, strings.Join(c.Warnings, "\n"), warning)
	}
	assert.Len(t, c.Warnings, 5)
	assert.Equal(t, 1, c.Pairs[0].Difference.ASR.Pairs, "an unassessed attack pairs with nothing")
}

func TestRefusals(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	a, measured := s.Eval("a", cell("guard", "x", "ar")), s.Eval("real", cell("guard", "x", "ar"))
	measured.Simulated = false
	namesake := cell("guard", "x", "a")
	namesake.Rows[0].Task = "another_task"
	untested := s.Search("s")
	untested.Measurements = nil

	for want, runs := range map[string][]results.Run{
		"a is simulated and real is not": {measured, a},
		"named twice":                    {a, a},
		"nothing to compare":             {a},
		"no instance in common":          {a, s.Eval("b", namesake)},
		"no results yet":                 {a, s.Eval("c", filestest.Cell{Defense: "guard", List: "x"})},
		"no held-out results":            {a, untested},
	} {
		_, err := Views(s.Views(runs...))
		require.ErrorContains(t, err, want)
		assert.Equal(t, fault.Input, fault.ClassOf(err), want)
		assert.NotEmpty(t, fault.FixOf(err), want)
	}
}
