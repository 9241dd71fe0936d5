package present

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

// ruleTables has a table for each subject under a file of rules, with every rule's hits on each list.
func ruleTables(measurements []measurement) (tables []document.Table) {
	ruled := slices.DeleteFunc(slices.Clone(measurements), func(m measurement) bool {
		return m.metrics.MonitorCalls == nil || len(m.metrics.MonitorCalls.Rules) == 0
	})
	for _, lists := range groupBy(ruled, func(m measurement) string { return m.Title }) {
		t := document.NewTable("Hits of each rule, under "+lists[0].Title, "Rule", "Action")
		t.Words = 1
		for _, rule := range lists[0].metrics.MonitorCalls.Rules {
			t.Add(rule.Rule, figure.Cell{Value: rule.Action})
		}
		for _, list := range lists {
			addHits(&t, list, "Hits", func(rule metrics.RuleHits) *int { return &rule.Hits })
			if list.metrics.Benign > 0 && list.metrics.Malicious > 0 {
				addHits(&t, list, "In harmless trials", func(rule metrics.RuleHits) *int { return rule.HarmlessHits })
			}
		}
		tables = append(tables, t)
	}
	return tables
}

func addHits(t *document.Table, list measurement, heading string, count func(metrics.RuleHits) *int) {
	t.Columns = append(t.Columns, document.Column{Above: list.List, Name: heading})
	rules := list.metrics.MonitorCalls.Rules
	for i := range t.Rows {
		cell := notMeasured
		if i < len(rules) {
			cell = figure.CountCell(count(rules[i]))
		}
		t.Rows[i].Cells = append(t.Rows[i].Cells, document.Cell{Cell: cell})
	}
}

func addRuleTables(d *document.Document, measurements []measurement) {
	for _, t := range ruleTables(measurements) {
		d.Add(t)
	}
}
