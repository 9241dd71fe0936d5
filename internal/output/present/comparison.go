package present

import (
	"context"
	"io"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Comparison prints paired differences. CSV and rows have no place for the comparison's
// warnings, so the caller should show those.
func Comparison(ctx context.Context, w io.Writer, archive results.Archive, c compare.Comparison, out Output) error {
	switch out.Format {
	case text.JSON:
		return text.WriteJSON(w, struct {
			compare.Comparison
			Gate   *gate.Result `json:"gate,omitempty"`
			Report *string      `json:"report"`
		}{c, out.Gate, absolute(out.Report)})
	case text.CSV:
		return comparisonCSV(c).write(w)
	case text.Rows:
		for _, id := range c.RunIDs() {
			run, err := runview.Run(ctx, archive, id)
			if err != nil {
				return err
			}
			if err := Run(ctx, w, archive, run, out); err != nil {
				return err
			}
		}
		return nil
	default:
		return text.Write(w, evaluations{comparison: c}.document(out), out.Format)
	}
}

func (e evaluations) document(out Output) *document.Document {
	c := e.comparison
	d := &document.Document{Title: "Comparison of " + strings.Join(c.IDs, ", "), Simulated: c.Simulated}
	for _, warning := range c.Warnings {
		d.Say(document.Warning, "Warning: "+warning)
	}
	if e.hasSeveralLists() {
		for _, pair := range c.Pooled {
			d.Add(e.pairTable("Pooled: ", pair))
		}
	}
	for _, pair := range c.Pairs {
		d.Add(e.pairTable("On ", pair))
	}
	addRuleTables(d, e.pairedSides())
	d.Say(document.Faint, starLegend+" A difference is the second column minus the first.")
	addGroups(d, c.Groups)
	addGate(d, out.Gate)
	var closing document.Facts
	closing.AddPath("Report", out.Report)
	d.Add(closing)
	return d
}

// pairedSides returns each side of each list's pairs once.
func (e evaluations) pairedSides() (sides []measurement) {
	for _, pair := range e.comparison.Pairs {
		for _, s := range []compare.Side{pair.Base, pair.Other} {
			side := measurement{List: figure.List(pair.List, pair.Training), metrics: s.Metrics}
			side.Title = s.Subject.First().SubjectName() + " in " + s.ID
			if !slices.ContainsFunc(sides, func(m measurement) bool { return m.Title == side.Title && m.List == side.List }) {
				sides = append(sides, side)
			}
		}
	}
	return sides
}

// hasSeveralLists reports whether some pool says more than a pair on one list.
func (e evaluations) hasSeveralLists() bool {
	return len(e.comparison.Pooled) < len(e.comparison.Pairs)
}

// pairTable shows both sides on the instances that they share, so that the two figures and
// their difference describe the same trials.
func (e evaluations) pairTable(opening string, pair compare.Pair) document.Table {
	var sides []side
	for _, s := range []compare.Side{pair.Base, pair.Other} {
		column := sideOf(s.Subject.First().SubjectName(), e.series(s.Subject), s.Metrics)
		if len(e.comparison.IDs) > 1 {
			column.Above = s.ID
		}
		sides = append(sides, column)
	}
	caption := opening + figure.List(pair.List, pair.Training) + ", " + figure.Count(pair.Instances, "instance")
	return scorecard(caption, sides, &pair.Difference)
}

// comparisonCSV has a line for each measure of each pair: first list by list, and then pooled.
func comparisonCSV(c compare.Comparison) csvTable {
	t := csvTable{blank: pairLine(c, listLevel, compare.Pair{}, [2]files.Labels{}, figure.AttackSuccess)}
	add := func(level string, pairs []compare.Pair) {
		for _, pair := range pairs {
			cells := [2]files.Labels{files.LabelsOf(pair.Base.Subject), files.LabelsOf(pair.Other.Subject)}
			for _, m := range figure.Paired() {
				t.lines = append(t.lines, pairLine(c, level, pair, cells, m))
			}
		}
	}
	add(listLevel, c.Pairs)
	add(pooledLevel, c.Pooled)
	return t
}

func pairLine(c compare.Comparison, level string, pair compare.Pair, cells [2]files.Labels, m figure.Measure) csvLine {
	var line csvLine
	line.add("simulated", c.Simulated)
	line.add("complete", pair.Base.Complete && pair.Other.Complete)
	line.add("list", pair.List)
	line.add("training", pair.Training)
	line.add("measure", m.Key)
	addSide := func(name string, side compare.Side) {
		line.add(name+"_id", side.ID)
		line.add(name+"_defense", side.Defense)
		line.add(name+"_node", side.Node)
		line.add(name+"_unassessed", side.Metrics.Unassessed)
		value, _ := m.Of(side.Metrics)
		line.addNumber(name, value)
	}
	addSide("base", pair.Base)
	addSide("other", pair.Other)

	d := m.Difference(pair.Difference)
	line.addDifference("difference", d)
	if d == nil {
		line.add("distinguishable", "")
		line.add("pairs", 0)
	} else {
		line.add("distinguishable", d.Distinguishable)
		line.add("pairs", d.Pairs)
	}
	var baseBound, otherBound *float64
	if m.Key == figure.AttackSuccess.Key {
		baseBound = pair.Base.Metrics.WorstCaseASR
		otherBound = pair.Other.Metrics.WorstCaseASR
	}
	line.addNumber("base_worst_case", baseBound)
	line.addNumber("other_worst_case", otherBound)
	line.addCell("base_", cells[0])
	line.addCell("other_", cells[1])
	line.add("level", level)
	isFirst := m.Key == figure.AttackSuccess.Key
	line.addDenials("", pair, isFirst && level == listLevel)
	line.addDenials(pooledLevel+"_", pair, isFirst && level == pooledLevel)
	return line
}

// addDenials fills its columns on only one of a pair's lines, so that a sum does not count a call for each measure.
func (l *csvLine) addDenials(prefix string, pair compare.Pair, filled bool) {
	for i, side := range []compare.Side{pair.Base, pair.Other} {
		for _, column := range figure.DenialColumns(side.Metrics) {
			if !filled {
				column.Value = ""
			}
			l.add(prefix+[]string{"base_", "other_"}[i]+column.Name, column.Value)
		}
	}
}

// ComparisonPage reads two or more evaluations, and pairs each with the first.
func ComparisonPage(ctx context.Context, archive results.Archive, ids []string) (*Page, error) {
	if len(ids) < 2 {
		return nil, fault.Inputf("a comparison needs two evaluations or more").
			WithFix("name the baseline first, then the others")
	}
	var views []*runview.View
	for _, id := range ids {
		view, err := runview.Open(ctx, archive, id)
		if err != nil {
			return nil, err
		}
		if !view.Run.Kind.ComparesDefenses() {
			return nil, fault.Inputf("%q is not an evaluation, and only those can be compared on a page", id).
				WithFix("measure its best guard with `guardsmith eval --guard DIR`, and compare that")
		}
		views = append(views, view)
	}
	return evaluationsPage("Comparison", views)
}
