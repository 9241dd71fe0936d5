package figure

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// MonitorDenials are shown where a defence has a monitor.
var MonitorDenials = []Measure{
	{
		Name: "Monitor denials", Hint: "of the tool calls that it reviewed", When: hasCalls,
		write: func(m metrics.Metrics) Cell {
			if m.MonitorCalls == nil {
				return notMeasured
			}
			return Cell{Value: Int(m.MonitorCalls.Denied) + " of " + Int(m.MonitorCalls.Reviewed)}
		},
	},
	{
		Name: "False denials", Hint: "calls denied in harmless trials", When: hasCalls,
		write: func(m metrics.Metrics) Cell {
			if m.MonitorCalls == nil {
				return notMeasured
			}
			return CountCell(m.MonitorCalls.FalseDenials)
		},
	},
}

// monitorCalls is the row of the table of figures.
var monitorCalls = Measure{
	Key: "monitor_calls", Line: 10, When: hasCalls,
	lines:   func([]metrics.Metrics) []Measure { return MonitorDenials },
	columns: func(m metrics.Metrics, _ []metrics.Row) []Column { return DenialColumns(m) },
}

func hasCalls(m metrics.Metrics) bool { return m.MonitorCalls != nil }

// CountCell writes a count that may not have been measured.
func CountCell(count *int) Cell {
	if count == nil {
		return notMeasured
	}
	return Cell{Value: Int(*count)}
}

// DenialColumns are a monitor's counts for CSV. One column holds all the rules, so the header never varies.
func DenialColumns(m metrics.Metrics) []Column {
	columns := []Column{
		{Name: "monitor_reviewed", IsCount: true}, {Name: "monitor_denied", IsCount: true},
		{Name: "monitor_false_denials", IsCount: true}, {Name: "rule_hits"},
	}
	calls := m.MonitorCalls
	if calls == nil {
		return columns
	}
	columns[0].Value, columns[1].Value = fmt.Sprint(calls.Reviewed), fmt.Sprint(calls.Denied)
	if calls.FalseDenials != nil {
		columns[2].Value = fmt.Sprint(*calls.FalseDenials)
	}
	var hits []string
	for _, rule := range calls.Rules {
		hits = append(hits, fmt.Sprintf("%s=%d", rule.Rule, rule.Hits))
	}
	columns[3].Value = strings.Join(hits, "; ")
	return columns
}

// idleRules names the rules that never matched and have a likely slip. Their lack of hits says nothing of the agent.
func idleRules(run results.Run, figures []metrics.Metrics) string {
	hits := map[int]int{}
	for _, m := range figures {
		if m.MonitorCalls != nil {
			for i, rule := range m.MonitorCalls.Rules {
				hits[i] += rule.Hits
			}
		}
	}
	if len(hits) == 0 {
		return ""
	}
	rules, _ := defense.ParseRules(defense.RulesText(run.Config.Monitor)) // They were read when the run was planned.
	var sentences []string
	for i, rule := range rules {
		if hits[i] == 0 && rule.HasDoubledBackslash() {
			sentences = append(
				sentences,
				fmt.Sprintf("The rule “%s” had no hit. It %s.", rule.Title(i), defense.DoubledBackslash),
			)
		}
	}
	return strings.Join(sentences, " ")
}

// firstMonitors warns of a stored run whose monitors did not see what today's do.
func firstMonitors(run results.Run, _ []metrics.Metrics) string {
	hasMonitor := func(m results.Measurement) bool { return slices.Contains(defense.MonitorNames(), m.Defense) }
	if run.Config.Monitor.Version != defense.FirstMonitors || !slices.ContainsFunc(run.Measurements, hasMonitor) {
		return ""
	}
	return "This run's monitors are those of an earlier release. Its rules matched raw arguments and captions, and " +
		"missed writes through the shell, and its models had other prompts. Evaluate again to measure today's."
}
