package workflows_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

func TestBadInputFailsAtOnceAndSaysWhy(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	fails := func(want string) {
		t.Helper()
		_, err := b.result()
		failure, ok := errors.AsType[*temporal.ApplicationError](err)
		require.True(t, ok, "%v", err)
		require.Equal(t, activities.FailureBadInput, failure.Type())
		require.Contains(t, failure.Message(), want)
	}
	for input, want := range map[string]string{
		`"mcts"`:                              "it is a string, not an object",
		`{"max_round": 3}`:                    `unknown field "max_round"`,
		`{"max_rounds": "3"}`:                 `"max_rounds" cannot be a string`,
		`{"preset": "mcts", "config": "lab"}`: "exclude each other",
		`{"preset": "mtcs"}`:                  "mcts",
		`{"config": "lab"}`:                   "guardsmith push lab",
		`{"plan": "../runs"}`:                 "cannot name anything",
		`{"offline": true, "k": 0}`:           `the input's "k"`,
		`{"budget": {"time": "soon"}}`:        "soon",
		`{"k": 6, "max_rounds": 1000}`:        "a search holds up to 5000",
		`{}`:                                  `"offline": true`,

		`{"settings": {"judge.vote": 3}}`:                              "judge.vote",
		`{"offline": true, "guard": "/etc"}`:                           "not a guard in the store",
		`{"offline": true, "guard": "gone:best"}`:                      `no search or evaluation "gone"`,
		`{"settings": {"Guard": "/etc"}}`:                              "cannot be set in a workflow's input",
		`{"settings": {"Data.dir": "/etc"}}`:                           "cannot be set in a workflow's input",
		`{"settings": {"endpoints.default.url": "https://a.invalid"}}`: "cannot be set in a workflow's input",
	} {
		b.launch("Search", json.RawMessage(input))
		fails(want)
	}
	b.launch("Measure", workflows.Input{Plan: b.save(b.searchPlan(small))})
	fails(`the plan is for "search"`)

	b.complete(b.evalPlan(1))
	b.start(b.evalPlan(1, "seed=9"))
	fails("choose another id")

	b.id = "my search"
	b.start(b.evalPlan(1))
	fails("cannot be the id of a run")
	require.Equal(t, 1, b.trials())
}

func TestAnInputChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	inputs, err := planner.ForSearch(b.config("data.limit=2", "search.held_out=false", "budget.trials=50"))
	require.NoError(t, err)
	require.NoError(t, planner.Push(b.ctx, b.store, "lab", inputs))

	b.launch(
		"Search",
		json.RawMessage(`{"config": "lab", "budget": {"tokens": 1000000}, "settings": {"search.skip_refine": true}}`),
	)
	status := b.finish()
	require.Equal(t, config.Budget{Tokens: 1_000_000, Trials: 50}, status.Budget)
	require.Equal(t, 1, status.Nodes)
	require.Equal(t, results.Trials{Run: status.Estimate.Trials}, status.Trials)
}

func TestAnInputNamesAGuardOfAnEarlierSearch(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.complete(b.searchPlan(small))
	archive := results.Archive{Store: b.store}
	first, err := archive.Run(b.ctx, b.id)
	require.NoError(t, err)
	child := first.Nodes[1]

	b.id += "-next"
	b.launch("Search", json.RawMessage(`{"offline": true, "preset": "smoke", "guard": "`+first.ID+":"+child.ID+`",
		"settings": {"search.skip_refine": true, "search.held_out": false}}`))
	_, err = b.result()
	require.NoError(t, err)
	next, err := archive.Run(b.ctx, b.id)
	require.NoError(t, err)
	require.Equal(t, child.Guard, next.Nodes[0].Guard)
}
