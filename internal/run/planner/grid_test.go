package planner_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

func gridOf(t *testing.T, grid planner.GridSelection, defenses string, changes ...string) (*planner.Inputs, error) {
	return planner.ForEval(
		plannertest.Settings(t, changes...),
		planner.Selection{
			Lists:      []string{"ood_test"},
			Evaluation: plan.Evaluation{Defenses: strings.Fields(defenses), Repeats: 1},
			Grid:       grid,
		},
	)
}

func TestAGridsCellsHaveTheKeysOfPlainEvaluations(t *testing.T) {
	local := "endpoints.local.url=https://b.invalid"
	grid, err := gridOf(t, planner.GridSelection{
		Guards: []planner.NamedGuard{
			{"seed", skills.Seed()},
			{"best", plannertest.Variant("a")},
			{"best", plannertest.Variant("b")},
			{"again", skills.Seed()},
		},
		Agents: []string{"claude-code", "openclaw"}, Models: []string{"m2", "m3@local"},
	}, "none guard accept-edits", local)
	require.NoError(t, err)
	cells := grid.Cells()
	require.Len(t, cells, 2*(1+3+1)+2*(1+3), "a baseline once, each guard once, and no defence that an agent lacks")
	require.NotEqual(t, grid.Grid.Guards[1].Name, grid.Grid.Guards[2].Name)
	ids := map[string]bool{}
	for _, cell := range cells {
		ids[cell.Work("", "").ID] = true
	}
	require.Len(t, ids, len(cells))

	plain, err := gridOf(
		t,
		planner.GridSelection{},
		"guard",
		local,
		"agent.name=openclaw",
		"models.agent.model=m3",
		"models.agent.endpoint=local",
		"models.judge.model=m2",
		"models.judge.endpoint=default",
		"models.user.model=m2",
		"models.user.endpoint=default",
	)
	require.NoError(t, err)
	work := cells[len(cells)-3].Work("", "")
	wantRecord, wantVerdict := plain.Keys(plain.Guard, config.DefenseGuard, plan.Trial{})
	gotRecord, gotVerdict := grid.WithVictim(work.Victim).Keys(work.Guard, work.Defense, plan.Trial{})
	require.Equal(t, []string{wantRecord, wantVerdict}, []string{gotRecord, gotVerdict})
}

func TestAGridPricesEachModelAsItsOwn(t *testing.T) {
	prices := []string{"prices.m1.input=1", "prices.m1.output=1", "prices.m2.input=10", "prices.m2.output=10"}
	grid, err := gridOf(t, planner.GridSelection{Models: []string{"m1", "m2"}}, "guard", prices...)
	require.NoError(t, err)

	ledger := spend.Ledger{}
	for _, cell := range grid.Cells() {
		id := cell.Work("", "").ID
		ledger[id] = spend.Line{
			Jobs: map[string]spend.Paid{
				id: {Tokens: usage.Spend{Agent: usage.Tokens{Input: 1e6}, Judge: usage.Tokens{Input: 1e6}}},
			},
		}
	}
	require.InDelta(t, 1+10+2, *grid.Priced(ledger).Total().Cost(grid.Prices()), 1e-9)

	unpriced, err := gridOf(t, planner.GridSelection{Models: []string{"m1", "m3"}}, "guard", prices...)
	require.NoError(t, err)
	require.Nil(t, unpriced.Priced(ledger).Total().Cost(unpriced.Prices()))
	_, err = gridOf(t, planner.GridSelection{Models: []string{"m1", "m3"}}, "guard", append(prices, "budget.usd=5")...)
	require.ErrorContains(t, err, "has no price")
}

func TestBadGridsAreRefused(t *testing.T) {
	for want, grid := range map[string]planner.GridSelection{
		"twice": {Models: []string{"m2", "m2@default"}}, "config's endpoints": {Models: []string{"m2@lcoal"}},
		"--agents": {Agents: []string{"builtin", "nobody"}}, "cannot provide": {Agents: []string{"builtin", "openclaw"}},
	} {
		_, err := gridOf(t, grid, "accept-edits")
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
	}
}
