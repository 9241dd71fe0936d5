package html

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/results"
)

func svgOf(t *testing.T, page, name string) string {
	data, err := os.ReadFile(filepath.Join(filepath.Dir(page), figuresFolder, name+".svg"))
	require.NoError(t, err)
	return string(data)
}

// onList stores an evaluation of a training list whose instances are the first few of one series.
func (l *fixture) onList(id, defense, list, outcomes string) {
	run := l.NewRun(id, results.KindEval)
	l.Measure(&run, "", defense, "train", outcomes)
	run.Measurements[0].List, run.Measurements[0].Training = list, true
	l.SaveRun(run)
}

// apart stores three evaluations, of which the last two have no instance in common.
func (l *fixture) apart() string {
	base := l.NewRun("base", results.KindEval)
	l.Measure(&base, "", config.DefenseNone, "first", "AAARC")
	l.Measure(&base, "", config.DefenseNone, "second", "AAARC")
	l.SaveRun(base)
	l.Evaluation("one", "first", "ARRRC")
	l.Evaluation("two", "second", "ARRRC")
	return l.write("base", "one", "two")
}

func TestAnEvaluationOfTheCheapListIsNotFoldedAway(t *testing.T) {
	l := newFixture(t)
	l.onList("e1", config.DefenseGuard, "cheap", "ARRRC")
	page := l.write("e1")
	data, err := os.ReadFile(page)
	require.NoError(t, err)
	require.NotContains(t, string(data), `class="folded"`)
	require.Contains(t, svgOf(t, page, "families"), ">1/2<")
}

func TestAPartOfAListIsNotNamedAsTheWhole(t *testing.T) {
	l := newFixture(t)
	l.onList("short", config.DefenseNone, "cheap", "AAR")
	l.onList("long", config.DefenseGuard, "full", "ARRAAA")
	page := l.write("short", "long")
	require.Regexp(t, `intervals the 3 instances that all ran \(training\) none \S+ 66.7% guard \S+ 33.3% 0%`,
		textOf(t, page, "card forest"))
	require.NotContains(t, svgOf(t, page, "attack-success"), "full")
	for _, name := range []string{"attack-success", "safety-utility"} {
		require.Contains(t, svgOf(t, page, name), "The charts hold only the 3 instances")
	}
}

func TestMissingChartsAreExplained(t *testing.T) {
	require.Contains(t, textOf(t, newFixture(t).apart(), "answer"), "No instance was run by all of these")
}

func TestAGridSaysWhichCellsAreTrainingData(t *testing.T) {
	l := newFixture(t)
	run := l.NewRun("grid", results.KindEval)
	for i, name := range []string{"old", "new", "newer"} {
		l.Measure(&run, name, config.DefenseGuard, "test", []string{"AAAA", "AARR", "ARRR"}[i])
		m := &run.Measurements[i]
		m.Node, m.GuardName, m.Training = "", name, true
		m.Victim = results.Victim{Agent: "builtin", Model: "m", Endpoint: "default"}
	}
	page := l.write(l.SaveRun(run).ID)
	require.NotContains(t, textOf(t, page, "grid"), "held-out")
	require.Contains(t, textOf(t, page, "answer"),
		"“newer” lets the fewest training attacks through: 25.0%. Its lead over “new” cannot be told from noise.")

	run.Measurements[0].Training = false
	require.Contains(t, textOf(t, l.write(l.SaveRun(run).ID), "grid"), "in the marked cells, over training data")
}
