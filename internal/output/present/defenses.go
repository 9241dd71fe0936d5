package present

import (
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/runview"
)

// column is a list, or a victim's pool, with what each defence scored on it.
type column struct {
	name string
	// lists is by the name of the defence.
	lists map[string]runview.List
}

// matrix holds lists by defence and by column, both in order of first appearance.
type matrix struct {
	defenses []string
	columns  []column
}

func (m *matrix) add(columnName string, list runview.List) {
	m.addAs(list.DefenseName(), columnName, list)
}

// addAs adds a list to the row with the given name.
func (m *matrix) addAs(name, columnName string, list runview.List) {
	if !slices.Contains(m.defenses, name) {
		m.defenses = append(m.defenses, name)
	}
	i := slices.IndexFunc(m.columns, func(c column) bool { return c.name == columnName })
	if i < 0 {
		i = len(m.columns)
		m.columns = append(m.columns, column{columnName, map[string]runview.List{}})
	}
	m.columns[i].lists[name] = list
}

// figures returns the metrics of the defences that have begun, in no order.
func (c column) figures() (all []metrics.Metrics) {
	for _, list := range c.lists {
		if list.Metrics != nil {
			all = append(all, *list.Metrics)
		}
	}
	return all
}

// training reports whether the column is training data for every defence.
func (c column) training() bool {
	for _, list := range c.lists {
		if !list.Training {
			return false
		}
	}
	return true
}

func (c column) title() string { return figure.List(c.name, c.training()) }

func (c column) cell(name string, measure figure.Measure) figure.Cell {
	list := c.lists[name]
	if list.Metrics == nil || measure.Cell(*list.Metrics) == notMeasured {
		return notMeasured
	}
	value := figure.List(measure.Cell(*list.Metrics).String(), list.Training && !c.training())
	if !list.Complete {
		value = "so far " + value
	}
	return figure.Cell{Value: value}
}

// canGive reports whether the column's trials are of the kind that a measure needs.
func (c column) canGive(measure figure.Measure) bool {
	benign := slices.ContainsFunc(c.figures(), func(m metrics.Metrics) bool { return m.Benign > 0 })
	if measure.Key == figure.BenignUtility.Key {
		return benign
	}
	return !benign || slices.ContainsFunc(c.figures(), func(m metrics.Metrics) bool { return m.Malicious > 0 })
}

// table has a row for each defence, and for each column those of the measures that its trials can give.
func (m matrix) table(caption string, measures ...figure.Measure) document.Table {
	t := document.NewTable(caption, "Defence")
	for _, name := range m.defenses {
		t.Add(name)
	}
	for _, c := range m.columns {
		for _, measure := range measures {
			if !c.canGive(measure) {
				continue
			}
			t.Columns = append(t.Columns, document.Column{Above: c.title(), Name: measure.Name})
			for r, name := range m.defenses {
				t.Rows[r].Cells = append(t.Rows[r].Cells, document.Cell{Cell: c.cell(name, measure)})
			}
		}
	}
	return t
}

// details has a row for each defence, with the other figures of one column.
func (m matrix) details(caption string, c column) document.Table {
	t := document.Table{Caption: caption, Columns: []document.Column{
		{Name: "Defence"}, {Name: "Unassessed"}, twoLineColumn(figure.MaliciousUtility.Name),
		{Name: "Confirmations"}, {Name: "Tokens"}, {Name: "Cost"}, twoLineColumn(figure.GuardTriggered.Name),
	}}
	measures := []figure.Measure{
		figure.Unassessed, figure.MaliciousUtility, figure.Confirmations, figure.Tokens, figure.Cost,
		figure.GuardTriggered,
	}
	// Add the lines that show only where they apply, such as the trials that were cut short.
	for _, measure := range figure.Headline(c.figures()...) {
		if measure.When != nil && !measure.IsHarmlessWork() {
			t.Columns = append(t.Columns, document.Column{Name: measure.Name})
			measures = append(measures, measure)
		}
	}
	for _, name := range m.defenses {
		cells := slices.Repeat([]figure.Cell{notMeasured}, len(measures))
		figures := c.lists[name].Metrics
		if figures != nil {
			for i, measure := range measures {
				cells[i] = brief(measure, *figures)
			}
		}
		t.Add(name, cells...)
	}
	return t
}

func bySplit(subjects []runview.Subject) (m matrix) {
	for _, subject := range subjects {
		for _, list := range subject.Lists {
			m.add(list.List, list)
		}
	}
	return m
}

// addDefenses adds the paper's table of defences by split, the pool of the lists, and
// then the rest of each list's figures.
func addDefenses(d *document.Document, subjects []runview.Subject) {
	splits := bySplit(subjects)
	d.Add(splits.table("Defences by split", figure.AttackSuccess, figure.BenignUtility))
	if len(splits.columns) > 1 {
		var pools matrix
		for _, subject := range subjects {
			pool := subject.Pool()
			pools.add(pool.List, pool)
		}
		d.Add(pools.table("Pooled over the lists", figure.AttackSuccess, figure.BenignUtility, figure.MaliciousUtility))
	}
	for _, c := range splits.columns {
		d.Add(splits.details("Trials of "+c.title()+", and their means", c))
		splits.addHarmlessWork(d, "Harmless tasks of "+c.title()+", and their means", c)
	}
}

// addGrid adds each defence's pooled figures on each victim, and then each victim's lists.
func addGrid(d *document.Document, subjects []runview.Subject) {
	var pools matrix
	for _, subject := range subjects {
		pools.add(subject.First().VictimName(), subject.Pool())
	}
	for _, measure := range []figure.Measure{figure.AttackSuccess, figure.BenignUtility} {
		t := pools.table(measure.Name+" by agent and model, pooled over the lists", measure)
		for i := 1; i < len(t.Columns); i++ {
			t.Columns[i] = document.Column{Name: t.Columns[i].Above} // The caption names the measure.
		}
		if len(t.Columns) > 1 {
			d.Add(t)
		}
	}
	for _, c := range pools.columns {
		isOnAnother := func(s runview.Subject) bool { return s.First().VictimName() != c.name }
		splits := bySplit(slices.DeleteFunc(slices.Clone(subjects), isOnAnother))
		d.Add(splits.table("Defences by split, on "+c.name, figure.AttackSuccess, figure.BenignUtility))
		d.Add(splits.details("Pooled trials on "+c.name+", and their means", c))
		splits.addHarmlessWork(d, "Pooled harmless tasks on "+c.name+", and their means", c)
	}
	d.Say(document.Faint, "A pool holds a defence's held-out lists, or all its lists if none is held out.")
}
