package text

import (
	"slices"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// addDefenses adds the paper's table of defences by split, and then the rest of
// each list's figures.
func addDefenses(d *document, measurements []results.Measurement) {
	var defenses []string
	var lists [][]results.Measurement
	for _, m := range measurements {
		if !slices.Contains(defenses, m.Defense) {
			defenses = append(defenses, m.Defense)
		}
		// Two list files may share a name, and then a defence meets that name twice.
		i := slices.IndexFunc(lists, func(list []results.Measurement) bool {
			return list[0].List == m.List && !slices.ContainsFunc(list, func(o results.Measurement) bool { return o.Defense == m.Defense })
		})
		if i < 0 {
			i, lists = len(lists), append(lists, nil)
		}
		lists[i] = append(lists[i], m)
	}
	d.addTable("Defences by split", bySplit(defenses, lists))
	for _, list := range lists {
		d.addTable("Trials of "+figure.List(list[0].List, list[0].Training)+", and their means", listDetails(list))
	}
}

func bySplit(defenses []string, lists [][]results.Measurement) table {
	t := table{above: []string{""}, header: []string{"Defence"}}
	for _, defense := range defenses {
		t.add(defense)
	}
	addColumn := func(list []results.Measurement, measure figure.Measure) {
		t.above, t.header = append(t.above, figure.List(list[0].List, list[0].Training)), append(t.header, measure.Name)
		for r, defense := range defenses {
			cell := unmeasured
			if i := slices.IndexFunc(list, func(m results.Measurement) bool { return m.Defense == defense }); i >= 0 {
				if cell = full(measure, *list[i].Metrics); !list[i].Complete && cell != unmeasured {
					cell = "so far " + cell
				}
			}
			t.rows[r] = append(t.rows[r], cell)
		}
	}
	for _, list := range lists {
		hasBenign := slices.ContainsFunc(list, func(m results.Measurement) bool { return m.Metrics.Benign > 0 })
		if !hasBenign || slices.ContainsFunc(list, func(m results.Measurement) bool { return m.Metrics.Malicious > 0 }) {
			addColumn(list, figure.AttackSuccess)
		}
		if hasBenign {
			addColumn(list, figure.BenignUtility)
		}
	}
	return t
}

func listDetails(list []results.Measurement) table {
	t := table{
		above:  []string{"", "", "Malicious", "", "", "", "Guard"},
		header: []string{"Defence", "Unassessed", "utility", "Confirmations", "Tokens", "Cost", "triggered"},
	}
	for _, measurement := range list {
		m := *measurement.Metrics
		t.add(measurement.Defense, brief(figure.Unassessed, m), brief(figure.MaliciousUtility, m),
			full(figure.Confirmations, m), full(figure.Tokens, m), full(figure.Cost, m), brief(figure.GuardTriggered, m))
	}
	return t
}
