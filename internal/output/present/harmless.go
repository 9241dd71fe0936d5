package present

import (
	"cmp"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// addHarmlessWork adds what each defence cost on a column's harmless tasks, as far as that was measured.
func (m matrix) addHarmlessWork(d *document.Document, caption string, c column) {
	measures := slices.DeleteFunc(slices.Clone(figure.HarmlessWork), func(measure figure.Measure) bool {
		return !slices.ContainsFunc(c.figures(), measure.When)
	})
	if len(measures) == 0 {
		return
	}
	t := document.NewTable(caption, "Defence")
	for _, measure := range measures {
		t.Columns = append(t.Columns, twoLineColumn(measure.Name))
	}
	for _, name := range m.defenses {
		cells := slices.Repeat([]figure.Cell{notMeasured}, len(measures))
		if figures := c.lists[name].Metrics; figures != nil {
			for i, measure := range measures {
				cells[i] = brief(measure, *figures)
			}
		}
		t.Add(name, cells...)
	}
	d.Add(t)
}

// whyIneligible names the ways in which a node over-refuses against the seed, if there are any.
func whyIneligible(run results.Run, node search.Node) string {
	var habits []string
	if seed := run.Nodes[0].Full; seed != nil {
		for _, found := range metrics.OverRefusals(*node.Full, *seed, run.Config.Search.UtilityFloor) {
			habits = append(habits, found.String())
		}
	}
	return cmp.Or(strings.Join(habits, "; "), "below the utility floor")
}
