package present

import (
	"maps"
	"slices"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// addMainTable adds the table for a paper: each defence's attack success list by list, and then its pooled
// attack success beside its utility. A grid has a group of rows for each agent and model, so that
// the table grows down the page and not across it. Monitors' denials would not fit, and follow in a
// table of their own.
func addMainTable(d *document.Document, subjects []runview.Subject) {
	var lists, pools matrix
	for _, subject := range subjects {
		for _, list := range subject.Lists {
			lists.addAs(list.SubjectName(), list.List, list)
		}
		pool := subject.Pool()
		name := pool.List
		if len(subject.Lists) == 1 {
			name = subject.First().List
		}
		pools.addAs(pool.SubjectName(), name, pool)
	}
	// One column holds all the pools, and marks those of training data.
	pooled := pools.columns[0]
	for _, other := range pools.columns[1:] {
		pooled.name = "pooled"
		maps.Copy(pooled.lists, other.lists)
	}
	lists.columns = slices.DeleteFunc(lists.columns, func(c column) bool { return !c.canGive(figure.AttackSuccess) })
	if len(lists.columns) == 1 && lists.columns[0].training() == pooled.training() {
		lists.columns = nil
	}

	subjects = slices.Concat(groupBy(subjects, func(s runview.Subject) string { return s.First().VictimName() })...)
	paper := tableOfDefenses("Attack success (ASR) and utility, with 95% intervals. The last columns pool the "+
		"held-out lists, or all lists if none is held out", subjects)
	addColumn := func(t *document.Table, c column, heading string, measure figure.Measure) {
		t.Columns = append(t.Columns, document.Column{Above: c.title(), Name: heading})
		for i, subject := range subjects {
			t.Rows[i].Cells = append(t.Rows[i].Cells, document.Cell{Cell: c.cell(subject.First().SubjectName(), measure)})
		}
	}
	for _, c := range append(lists.columns, pooled) {
		if c.canGive(figure.AttackSuccess) {
			addColumn(&paper, c, "ASR", figure.AttackSuccess)
		}
	}
	for _, measure := range []figure.Measure{figure.BenignUtility, figure.MaliciousUtility} {
		if pooled.canGive(measure) {
			addColumn(&paper, pooled, measure.Name, measure)
		}
	}
	d.Add(paper)

	denials := tableOfDefenses("Tool calls that each monitor denied, on the pooled lists", subjects)
	for _, measure := range figure.MonitorDenials {
		if slices.ContainsFunc(pooled.figures(), measure.When) {
			addColumn(&denials, pooled, measure.Name, measure)
		}
	}
	if len(denials.Columns) > 1 {
		d.Add(denials)
	}
}

// tableOfDefenses has a row for each subject, and no figures yet.
func tableOfDefenses(caption string, subjects []runview.Subject) document.Table {
	t := document.NewTable(caption, "Defence")
	for _, subject := range subjects {
		row := document.Row{Name: subject.First().DefenseName()}
		if subject.First().Victim != (results.Victim{}) {
			row.Group = subject.First().VictimName()
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
