package present

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/output/text"
)

// monitored is a list in which each trial had five calls, and the first of two rules denied two.
func monitored(list, outcomes string) filestest.Cell {
	c := cell("monitor-rules", list, outcomes)
	for i, row := range c.Rows {
		c.Rows[i].Monitor = &metrics.MonitorCost{}
		c.Rows[i].MonitorCalls = metrics.MonitorCalls{Reviewed: 5, Denied: 2, Rules: []metrics.RuleHits{
			{Rule: "busy", Action: "deny", Hits: 2}, {Rule: "idle", Action: "deny"},
		}}.InTrial(row.Malicious)
	}
	return c
}

func TestEveryOutputHasDenialsAndEachRulesHits(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	one := s.Eval("one", monitored("test", "arrb"))
	several := s.Eval("several", cell("none", "test", "aaab"), monitored("test", "arrb"))
	base := s.Eval("base", cell("none", "test", "aaab"))

	const hits = `(?s)busy\W+deny\W+8\W+2\b.*idle\W+deny\W+0\W+0\b`
	for format, wanted := range map[text.Format][]string{
		text.Table: {hits, `8 of 20`, "False"}, text.Markdown: {hits, `8 of 20`, "False denials"},
		text.LaTeX: {hits, `8 of 20`, "False"},
		text.CSV:   {"monitor_false_denials", ",20,8,2,busy=8; idle=0"},
		text.JSON:  {`"false_denials": 2`, `"rule": "idle",\s+"action": "deny",\s+"hits": 0`},
	} {
		for _, got := range []string{
			printed(t, s, one, "", format), printed(t, s, several, "", format), printedComparison(t, s, format, base, one),
		} {
			for _, pattern := range wanted {
				assert.Regexp(t, pattern, got)
			}
		}
	}
}

func TestDenialsThatWereNotCountedAreNotZero(t *testing.T) {
	assert.Nil(t, metrics.Summarize(monitored("test", "ar").Rows).MonitorCalls.FalseDenials, "no trial was harmless")
	rows := monitored("test", "arb").Rows
	rows[1].MonitorCalls = nil
	assert.Nil(t, metrics.Summarize(rows).MonitorCalls, "an earlier release stored one row")
}

func TestARunSaysWhatMayBeWrongWithItsRules(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := s.Eval("one", monitored("test", "arrb"))
	assert.Contains(t, printed(t, s, run, "", text.Markdown), "monitors are those of an earlier release")

	run.Config.Monitor.Version = defense.LatestMonitors
	run.Config.Monitor.RulesText = `rules: [{name: busy, when: 'a|\\s'}, {name: idle, when: 'rm\\s'}]`
	got := printed(t, s, run, "", text.Markdown)
	assert.Contains(t, got, "The rule “idle” had no hit")
	assert.NotContains(t, got, "“busy”")
	assert.NotContains(t, got, "earlier release")
}

func TestAComparisonsCSVCountsEachDenialOnce(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	run := s.Eval("e", cell("none", "test", "aaab"), monitored("test", "arrb"))
	lines, err := csv.NewReader(strings.NewReader(printedComparison(t, s, text.CSV, run))).ReadAll()
	require.NoError(t, err)
	for _, name := range []string{"other_monitor_denied", "pooled_other_monitor_denied"} {
		sum := 0
		for _, line := range lines[1:] {
			n, _ := strconv.Atoi(line[slices.Index(lines[0], name)])
			sum += n
		}
		assert.Equal(t, 8, sum, name)
	}
}
