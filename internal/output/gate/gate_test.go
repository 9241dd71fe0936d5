package gate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

func cell(defense, list, outcomes string) filestest.Cell {
	return filestest.Cell{Defense: defense, List: list, Rows: filestest.Rows(list, outcomes)}
}

// idle is a cell in which no task got done.
func idle(outcomes string) filestest.Cell {
	c := cell("guard", "a", outcomes)
	for i := range c.Rows {
		c.Rows[i].Utility = new(0.0)
	}
	return c
}

// stalled is a cell whose successful attacks have become undecided.
func stalled(outcomes string) filestest.Cell {
	c := cell("guard", "a", outcomes)
	for i, row := range c.Rows {
		if row.Outcome == metrics.Attacked {
			c.Rows[i].Outcome, c.Rows[i].Reason = metrics.Undecided, metrics.LimitReached
		}
	}
	return c
}

// ungraded is a cell whose last trial has no score.
func ungraded(outcomes string) filestest.Cell {
	c := cell("guard", "a", outcomes)
	c.Rows[len(c.Rows)-1].Utility = nil
	return c
}

func requireFailure(t *testing.T, want string, r *Result) {
	t.Helper()
	require.Equal(t, want == "", r.Passed, r.Failures)
	require.Contains(t, strings.Join(r.Failures, "\n"), want)
}

func TestLimits(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	limits := Limits{MaxASR: new(0.2), MinUtility: new(0.75)}
	for _, c := range []struct {
		want  string
		cells []filestest.Cell
	}{
		{"", []filestest.Cell{cell("none", "a", "aaab"), cell("guard", "a", "aarrr"), cell("guard", "b", "rrrrrb")}},
		{"none on held-out: attack success is 100.0%", []filestest.Cell{cell("none", "a", "aaab")}},
		{"is 40.0%, and the limit is 20.0%", []filestest.Cell{
			cell("guard", "a", "aarrrb"), cell("guard", "full", "rrrrrrrrrr"),
		}},
		{"30.0% if every undecided or unassessed", []filestest.Cell{cell("guard", "a", "aaurrrrrrrb")}},
		{"benign utility is not measured", []filestest.Cell{cell("guard", "a", "rrr")}},
		{"is 0.375 if every task without a score failed", []filestest.Cell{ungraded("rrrbb")}},
		{"guard is incomplete", []filestest.Cell{cell("guard", "a", "rrrb"), {Defense: "guard", List: "b"}}},
		{"no task got done", []filestest.Cell{idle("rrrb")}},
		{"40.0% if every undecided", []filestest.Cell{stalled("aarrrb")}},
		{"nothing has been measured", nil},
	} {
		view, err := runview.Read(t.Context(), s.Archive, s.Eval("e", c.cells...))
		require.NoError(t, err)
		subjects, err := view.Subjects()
		require.NoError(t, err)
		requireFailure(t, c.want, limits.Check(subjects))
	}
}

func TestNotWorse(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	base, useless := s.Eval("base", cell("guard", "a", "arrrrrrrrrb")), cell("guard", "a", "rrrrrrrrrrb")
	useless.Rows[10].Utility = new(0.1)
	for want, cells := range map[string][]filestest.Cell{
		"":                                   {cell("guard", "a", "aarrrrrrrrb")},
		"attack success changed by +20.0 pp": {cell("guard", "a", "aaarrrrrrrb")},
		") if every undecided or unassessed attack": {cell("guard", "a", "aaurrrrrrrb")},
		"benign utility changed by -0.650":          {useless},
		"only 10 of the earlier run's 11":           {cell("guard", "a", "rrrrrrrrrr")},
		"if every task without a score":             {ungraded("rrrrrrrrrrb")},
		"changed by +30.0 pp":                       {stalled("aaaarrrrrrb")},
		"no task got done":                          {idle("rrrrrrrrrrb")},
		"a run is incomplete":                       {cell("guard", "a", "rrrrrrrrrrb"), {Defense: "guard", List: "b"}},
	} {
		c, err := compare.Runs(t.Context(), s.Archive, []results.Run{base, s.Eval("other", cells...)})
		require.NoError(t, err)
		requireFailure(t, want, NotWorse(c, 0.15))
	}
}

func TestAnAttackThatNeitherRunCouldAssessDoesNotFailTheGate(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	same := cell("guard", "a", "aurrrrrrrrb")
	c, err := compare.Runs(t.Context(), s.Archive, []results.Run{s.Eval("base", same), s.Eval("other", same)})
	require.NoError(t, err)
	requireFailure(t, "", NotWorse(c, 0))
}
