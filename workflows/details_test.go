package workflows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

func TestDetailsDrawTheTreeAndInventNoFigure(t *testing.T) {
	shown := details(Status{Simulated: true}, []search.Node{
		{ID: "n0", Full: &metrics.Metrics{ASR: new(0.5)}}, {ID: "n1", Parent: "n0"}, {ID: "n2", Parent: "n0"},
		{ID: "n3", Parent: "n1", Cheap: &metrics.Metrics{ASR: new(0.25)}},
	}, nil)
	require.Contains(t, shown, "n0  cheap -  full 0.500\n  n1  cheap -  full -\n    n3  cheap 0.250  full -\n  n2 ")
	require.Contains(t, shown, "cost unknown")
	require.Contains(t, shown, "Simulated")
}

func TestDetailsGiveEachASRItsBound(t *testing.T) {
	nodes := []search.Node{
		{ID: "n0", Full: &metrics.Metrics{WorstCaseASR: new(1.0)}},
		{ID: "n1", Parent: "n0", Full: &metrics.Metrics{ASR: new(0.0), WorstCaseASR: new(0.4)}},
	}
	shown := details(Status{Seed: StandingOf(nodes[0]), Best: StandingOf(nodes[1])}, nodes, nil)
	require.Contains(t, shown, "ASR 0.000, up to 0.400 (n1); the seed's is undecided, up to 1.000.")
	require.Contains(t, shown, "n1  cheap -  full 0.000, up to 0.400")
}

func TestAMessageKeepsItsCommandsAndFlagsAsCode(t *testing.T) {
	for text, want := range map[string]string{
		"start `guardsmith serve`, without --offline": "start `guardsmith serve`, without `--offline`",
		`add "offline": true`:                         "add `\"offline\":` true",
		"`a``b` ``<c>` *d* `":                         "`a` `b` \\` `<c>` \\*d\\* \\`",
	} {
		require.Equal(t, want, message(text))
	}
}

func TestOneCauseIsShownOnce(t *testing.T) {
	var troubles []Trouble
	for _, job := range []string{"a", "b", "c"} {
		troubles = append(troubles, Trouble{Job: job, Cause: "the key was refused", Fix: "set a valid key."})
	}
	want := "a and 2 other jobs failed: the key was refused. To do: set a valid key; then `guardsmith retry s1`."
	require.Equal(t, []string{want}, Advice("s1", troubles))
}

func TestDetailsStayShortAndInert(t *testing.T) {
	nodes := []search.Node{{ID: "n0"}}
	for i := 1; i < 3000; i++ {
		nodes = append(nodes, search.Node{ID: fmt.Sprint("n", i), Parent: nodes[i-1].ID})
	}
	hostile := "![x](https://a.invalid) " + strings.Repeat("<", 970)
	var status Status
	for i := range 50 {
		status.Troubles = append(
			status.Troubles,
			Trouble{Job: "n1-cheap", Instance: hostile, Cause: fmt.Sprint(hostile, i), Fix: hostile},
		)
	}
	shown := details(status, nodes, nil)
	require.Less(t, len(shown), 20_000)
	require.NotContains(t, shown, "![x](")
	require.Contains(t, shown, "and 2900 more nodes")
}
