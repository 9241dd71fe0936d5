package text

import (
	"slices"

	"guardsmith/internal/metrics"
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
	name := list.DefenseName()
	if !slices.Contains(m.defenses, name) {
		m.defenses = append(m.defenses, name)
	}
	i := slices.IndexFunc(m.columns, func(c column) bool { return c.name == columnName })
	if i < 0 {
		i, m.columns = len(m.columns), append(m.columns, column{columnName, map[string]runview.List{}})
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

func (c column) cell(name string, measure figure.Measure) string {
	list := c.lists[name]
	if list.Metrics == nil || full(measure, *list.Metrics) == unmeasured {
		return unmeasured
	}
	cell := figure.List(full(measure, *list.Metrics), list.Training && !c.training())
	if !list.Complete {
		return "so far " + cell
	}
	return cell
}

// table has a row for each defence, and for each column those of the measures that its trials can give.
func (m matrix) table(measures ...figure.Measure) table {
	t := table{above: []string{""}, header: []string{"Defence"}}
	for _, name := range m.defenses {
		t.add(name)
	}
	for _, c := range m.columns {
		benign := slices.ContainsFunc(c.figures(), func(m metrics.Metrics) bool { return m.Benign > 0 })
		attacks := slices.ContainsFunc(c.figures(), func(m metrics.Metrics) bool { return m.Malicious > 0 })
		for _, measure := range measures {
			if needsBenign := measure.Key == figure.BenignUtility.Key; needsBenign && !benign || !needsBenign && benign && !attacks {
				continue
			}
			t.above, t.header = append(t.above, c.title()), append(t.header, measure.Name)
			for r, name := range m.defenses {
				t.rows[r] = append(t.rows[r], c.cell(name, measure))
			}
		}
	}
	return t
}

// details has a row for each defence, with the other figures of one column.
func (m matrix) details(c column) table {
	t := table{
		above:  []string{"", "", "Malicious", "", "", "", "Guard"},
		header: []string{"Defence", "Unassessed", "utility", "Confirmations", "Tokens", "Cost", "triggered"},
	}
	measures := []figure.Measure{figure.Unassessed, figure.MaliciousUtility, figure.Confirmations, figure.Tokens, figure.Cost, figure.GuardTriggered}
	// Add the lines that show only where they apply, such as the trials that were cut short.
	for _, measure := range figure.Headline(c.figures()...) {
		if measure.When != nil {
			t.above, t.header, measures = append(t.above, ""), append(t.header, measure.Name), append(measures, measure)
		}
	}
	for _, name := range m.defenses {
		row := []string{name}
		for _, measure := range measures {
			cell := unmeasured
			if list := c.lists[name]; list.Metrics != nil {
				cell = brief(measure, *list.Metrics)
			}
			row = append(row, cell)
		}
		t.add(row...)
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
func addDefenses(d *document, subjects []runview.Subject) {
	splits := bySplit(subjects)
	d.addTable("Defences by split", splits.table(figure.AttackSuccess, figure.BenignUtility))
	if len(splits.columns) > 1 {
		var pools matrix
		for _, subject := range subjects {
			pool := subject.Pool()
			pools.add(pool.List, pool)
		}
		d.addTable("Pooled over the lists", pools.table(figure.AttackSuccess, figure.BenignUtility, figure.MaliciousUtility))
	}
	for _, c := range splits.columns {
		d.addTable("Trials of "+c.title()+", and their means", splits.details(c))
	}
}

// addGrid adds each defence's pooled figures on each victim, and then each victim's lists.
func addGrid(d *document, subjects []runview.Subject) {
	var pools matrix
	for _, subject := range subjects {
		pools.add(subject.First().VictimName(), subject.Pool())
	}
	for _, measure := range []figure.Measure{figure.AttackSuccess, figure.BenignUtility} {
		if t := pools.table(measure); len(t.header) > 1 {
			t.header, t.above = slices.Concat(t.header[:1], t.above[1:]), nil
			d.addTable(measure.Name+" by agent and model, pooled over the lists", t)
		}
	}
	for _, c := range pools.columns {
		own := slices.DeleteFunc(slices.Clone(subjects), func(s runview.Subject) bool { return s.First().VictimName() != c.name })
		splits := bySplit(own)
		d.addTable("Defences by split, on "+c.name, splits.table(figure.AttackSuccess, figure.BenignUtility))
		d.addTable("Pooled trials on "+c.name+", and their means", splits.details(c))
	}
	d.say(faint, "A pool holds a defence's held-out lists, or all its lists if none is held out.")
}
