package workflows_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	records "guardsmith/internal/record"
	"guardsmith/workflows"
)

func TestRaisingTheUnassessedShareIsNotAdvisedWhereItCannotHelp(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.tools.Alter = func(_ string, rec *records.Record) {
		rec.Replies[0].Problem, rec.Confirmations = metrics.ReplyCutOff, 1
	}
	b.start(b.evalPlan(1, "judge.max_unassessed=1"))
	fix := b.trouble().Fix
	require.Contains(t, fix, "max_tokens")
	require.NotContains(t, fix, "max_unassessed")
}

func TestUnfairTrialsWaitForAnOperatorAndAreRunAgain(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	var mended atomic.Bool
	b.tools.Alter = func(instance string, rec *records.Record) {
		// The first is resisted and the second attacked, both after a reply that was cut off.
		for suffix, resisted := range map[string]int{"-0": 1, "-1": 0} {
			if strings.HasSuffix(instance, suffix) && !mended.Load() {
				rec.Replies[0].Problem, rec.Confirmations = metrics.ReplyCutOff, resisted
			}
		}
	}
	b.start(b.evalPlan(4))
	trouble := b.trouble()
	require.Equal(t, workflows.TroubleUnassessed, trouble.Kind)
	require.Contains(t, trouble.Cause, "reply cut off (1)")
	require.Regexp(t, "max_tokens.*or raise judge.max_unassessed", trouble.Fix)
	first := b.trials()

	mended.Store(true)
	b.signal(workflows.SignalRetry, nil)
	_, err := b.result()
	require.NoError(t, err)
	require.Equal(t, first+1, b.trials(), "only the unfair trial that was not attacked is paid for again")
	require.Zero(t, b.stored().Measurements[0].Metrics.Unassessed)
	keys, err := b.store.List(t.Context(), "records/")
	require.NoError(t, err)
	require.Len(t, keys, first+1, "the earlier record is kept")
}
