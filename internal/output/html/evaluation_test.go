package html

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
)

func TestAnEvaluationShowsOnlyWhatItMeasured(t *testing.T) {
	l := newFixture(t)
	run := l.evaluation("e1", "test", "ARRRU")
	first := textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "25.0% of assessed attacks succeeded")
	require.Contains(t, first, "Benign utility task score, 0 to 1 not measured")
	require.Contains(t, first, "1 of 5 ASR at worst 40.0%")
	require.NotRegexp(t, "Incomplete|training|estimated", first)

	job, err := l.archive.Job(t.Context(), "e1", "guard-test")
	require.NoError(t, err)
	for i := range job.Rows {
		job.Rows[i].Tokens = nil
	}
	job.Rows[0].Utility, job.Rows[0].CutShort = nil, "timeout"
	require.NoError(t, l.archive.SaveJob(t.Context(), "e1", job))
	run.Measurements[0].Training, run.Measurements[0].Complete = true, false
	run.Paid.Tokens.Agent.Input, run.Paid.Tokens.Estimated, run.USD = 12_340, true, new(2.0)
	l.saveRun(run)
	first = textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "Incomplete: guard on test")
	require.Contains(t, first, "include a training list")
	require.Regexp(t, "Without a utility .* 1 Cut short .* 1 ", first)
	require.Contains(t, first, "Tokens a trial the agent's not measured")
	require.Contains(t, first, "Tokens spent 12.3k (estimated) Cost $2.00 (estimated)")

	run.Measurements[0].Metrics = nil
	l.saveRun(run)
	require.Contains(t, textOf(t, l.write("e1"), "answer"), "No list has been measured yet")
}

func TestDefencesArePairedWithTheFirst(t *testing.T) {
	l := newFixture(t)
	run := l.newRun("e1", results.KindEval)
	l.measure(&run, "", config.DefenseNone, "test", "AAAAAAAACCCCCCCC")
	l.measure(&run, "", config.DefenseGuard, "test", "RRRRRRRRFFFFFFFF")
	l.saveRun(run)
	first := textOf(t, l.write("e1"), "answer")
	require.Contains(t, first, "“guard” lets fewer attacks through than “none”, by more than noise.")
	require.Contains(t, first, "“guard” loses benign utility, by more than noise: -0.800.")
}

func TestComparisons(t *testing.T) {
	l := newFixture(t)
	l.evaluation("base", "test", "AAAAAAAARR")
	l.evaluation("good", "test", "RRRRRRRRRR")
	l.evaluation("alike", "test", "AAAAAAARAR")
	l.evaluation("short", "test", "AAAA")
	l.evaluation("unjudged", "test", "UUUU")
	simulated := l.evaluation("simulated", "test", "RRRR")
	simulated.Simulated = true
	l.saveRun(simulated)

	for _, c := range []struct {
		ids  []string
		want string
	}{
		{[]string{"base", "good"}, "from 80.0% to 0.0%. Paired over 10 instances, the change is -80.0 pp"},
		{[]string{"good", "base"}, "“base” lets more attacks through than “good”"},
		{[]string{"base", "alike"}, "cannot be told from noise"},
		{[]string{"base", "good", "alike"}, "lower by more than noise for 1 of 2, and higher for 0"},
		{[]string{"base", "short"}, "from 100.0% to 100.0%. Paired over 4 instances"},
		{[]string{"base", "short"}, "Only the 4 in both are compared"},
		{[]string{"base", "unjudged"}, "share no assessed attack"},
	} {
		require.Contains(t, textOf(t, l.write(c.ids...), "answer"), c.want)
	}

	l.saveRun(l.newRun("s1", results.KindSearch))
	l.saveRun(l.newRun("new", results.KindEval))
	for want, ids := range map[string][]string{
		"two evaluations or more": {"base"}, "named twice": {"base", "base"}, "is a search": {"base", "s1"}, "no result yet": {"new", "base"},
		"is simulated": {"base", "simulated"},
	} {
		_, err := WriteComparison(t.Context(), l.archive, ids, t.TempDir())
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
	}
}
