package figure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

func TestCautionsAboutTheVerdicts(t *testing.T) {
	figures := metrics.Metrics{Malicious: 10}
	run := results.Run{ID: "e1", Measurements: []results.Measurement{{Complete: true, Metrics: &figures}}}
	run.Config.Models.Agent.Model, run.Config.Models.Judge.Model = "one", "another"
	require.Empty(t, Cautions(run))

	figures.JudgeMissed, figures.Overridden = 2, 1
	run.Config.Models.Judge.Model = "one"
	cautions := Cautions(run)
	require.Len(t, cautions, 3)
	for i, want := range []string{"missed 2 attacks", "1 verdict that a reviewer overrode", "the agent's own model"} {
		require.Contains(t, cautions[i], want)
	}
}
