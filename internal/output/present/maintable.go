package present

import (
	"maps"
	"slices"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// mainTable is the table for a paper: each defence's attack success list by list, and then its pooled
// attack success beside its utility. A grid has a group of rows for each agent and model, so that
// the table grows down the page and not across it.
func mainTable(subjects []runview.Subject) document.Table {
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

	t := document.NewTable(
		"Attack success (ASR) and utility, with 95% intervals. The last columns pool the held-out lists, "+
			"or all lists if none is held out", "Defence")
	subjects = slices.Concat(groupBy(subjects, func(s runview.Subject) string { return s.First().VictimName() })...)
	for _, subject := range subjects {
		row := document.Row{Name: subject.First().DefenseName()}
		if subject.First().Victim != (results.Victim{}) {
			row.Group = subject.First().VictimName()
		}
		t.Rows = append(t.Rows, row)
	}
	addColumn := func(c column, heading string, measure figure.Measure) {
		if !c.canGive(measure) {
			return
		}
		t.Columns = append(t.Columns, document.Column{Above: c.title(), Name: heading})
		for i, subject := range subjects {
			t.Rows[i].Cells = append(t.Rows[i].Cells, document.Cell{Cell: c.cell(subject.First().SubjectName(), measure)})
		}
	}
	for _, c := range lists.columns {
		addColumn(c, "ASR", figure.AttackSuccess)
	}
	addColumn(pooled, "ASR", figure.AttackSuccess)
	addColumn(pooled, figure.BenignUtility.Name, figure.BenignUtility)
	addColumn(pooled, figure.MaliciousUtility.Name, figure.MaliciousUtility)
	for _, measure := range figure.MonitorDenials {
		if slices.ContainsFunc(pooled.figures(), measure.When) {
			addColumn(pooled, measure.Name, measure)
		}
	}
	return t
}
