package text

import (
	"context"
	"io"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Comparison prints paired differences. CSV and Rows have no place for the
// comparison's warnings, so the caller should show those.
func Comparison(ctx context.Context, w io.Writer, archive results.Archive, c compare.Comparison, reportPath string, verdict *gate.Result, format Format) error {
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			compare.Comparison
			Gate   *gate.Result `json:"gate,omitempty"`
			Report *string      `json:"report"`
		}{c, verdict, absolute(reportPath)})
	case CSV:
		return comparisonCSV(w, c)
	case Rows:
		for _, id := range c.IDs {
			run, err := runview.Run(ctx, archive, id)
			if err == nil {
				err = paperRows(ctx, w, archive, run)
			}
			if err != nil {
				return err
			}
		}
		return nil
	default:
		return comparisonDocument(c, reportPath).write(w, format)
	}
}

func comparisonDocument(c compare.Comparison, reportPath string) *document {
	d := newDocument("Comparison of "+strings.Join(c.IDs, ", "), c.Simulated)
	for _, text := range c.Warnings {
		d.say(warning, "Warning: %s", text)
	}
	pairs := c.Pairs
	if len(c.Pooled) < len(c.Pairs) {
		pairs = slices.Concat(c.Pooled, c.Pairs)
	}
	for i, pair := range pairs {
		t := contrast([2]string{pair.Base.Subject.First().SubjectName(), pair.Other.Subject.First().SubjectName()}, pair.Base.Metrics, pair.Other.Metrics, &pair.Difference)
		if len(c.IDs) > 1 {
			t.above = []string{"", pair.Base.ID, pair.Other.ID, ""}
		}
		opening := "On "
		if i < len(pairs)-len(c.Pairs) {
			opening = "Pooled: "
		}
		d.addTable(opening+figure.List(pair.List, pair.Training)+", "+figure.Int(pair.Instances)+" instances", t)
	}
	d.say(faint, "%s A difference is the second column minus the first.", starLegend)
	if reportPath != "" {
		var closing facts
		closing.addPath("Report", reportPath)
		d.addFacts(closing)
	}
	return d
}

// comparisonCSV writes a line for each measure of each pair.
func comparisonCSV(w io.Writer, c compare.Comparison) error {
	var lines []csvLine
	for _, pair := range c.Pairs {
		for _, m := range figure.Paired() {
			lines = append(lines, pairLine(c, pair, [2]files.Cell{files.CellOf(pair.Base.Subject), files.CellOf(pair.Other.Subject)}, m))
		}
	}
	return writeCSV(w, pairLine(c, compare.Pair{}, [2]files.Cell{}, figure.AttackSuccess), lines)
}

func pairLine(c compare.Comparison, pair compare.Pair, cells [2]files.Cell, m figure.Measure) csvLine {
	var r csvLine
	r.add("simulated", c.Simulated)
	r.add("complete", pair.Base.Complete && pair.Other.Complete)
	r.add("list", pair.List)
	r.add("training", pair.Training)
	r.add("measure", m.Key)
	addSide := func(name string, side compare.Side) {
		r.add(name+"_id", side.ID)
		r.add(name+"_defense", side.Defense)
		r.add(name+"_node", side.Node)
		r.add(name+"_unassessed", side.Metrics.Unassessed)
		value, _ := m.Of(side.Metrics)
		r.addColumns(figure.NumberColumn(name, value))
	}
	addSide("base", pair.Base)
	addSide("other", pair.Other)

	var (
		value           *float64
		ci              *metrics.Interval
		pairs           int
		distinguishable any = ""
	)
	if d := m.Difference(pair.Difference); d != nil {
		value, ci, pairs, distinguishable = &d.Value, &d.CI, d.Pairs, d.Distinguishable
	}
	r.addColumns(figure.IntervalColumns("difference", value, ci)...)
	r.add("distinguishable", distinguishable)
	r.add("pairs", pairs)
	var baseBound, otherBound *float64
	if m.Key == figure.AttackSuccess.Key {
		baseBound, otherBound = pair.Base.Metrics.WorstCaseASR, pair.Other.Metrics.WorstCaseASR
	}
	r.addColumns(figure.NumberColumn("base_worst_case", baseBound))
	r.addColumns(figure.NumberColumn("other_worst_case", otherBound))
	r.addCell("base_", cells[0])
	r.addCell("other_", cells[1])
	return r
}
