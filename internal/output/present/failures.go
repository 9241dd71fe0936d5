package present

import (
	"fmt"
	"maps"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/figure"
)

// failures is the heat map of attack success by family, beside the failure stages.
type failures struct {
	Families []string
	// Stages is the legend: the stages at which any trial failed.
	Stages []stageBar
	Groups [][]failureRow
}

type failureRow struct {
	measurement
	Cells  []chart.HeatCell
	Bars   []stageBar
	Failed string
}

type stageBar struct {
	Stage       metrics.FailureStage
	Name, Link  string
	Trials      int
	From, Width chart.Position
}

func failuresOf(measurements []measurement) failures {
	families := map[string]bool{}
	stages := map[metrics.FailureStage]bool{}
	for _, c := range measurements {
		for _, row := range c.rows {
			stages[row.FailureStage()] = true
			if row.Malicious {
				families[familyOf(row)] = true
			}
		}
	}
	f := failures{Families: slices.Sorted(maps.Keys(families))}
	for _, stage := range metrics.FailureStages() {
		if stages[stage] {
			f.Stages = append(f.Stages, stageBar{Stage: stage, Name: figure.FailureStage(stage)})
		}
	}
	for _, group := range byList(measurements) {
		rows := make([]failureRow, len(group))
		for i, c := range group {
			rows[i] = failureRow{measurement: c}
			rows[i].Bars, rows[i].Failed = stageBars(c)
			for _, family := range f.Families {
				rows[i].Cells = append(rows[i].Cells, heat(c, family))
			}
		}
		f.Groups = append(f.Groups, rows)
	}
	return f
}

// heatMap returns the attack success alone, without the cheap list and lists with no attacks.
func (f failures) heatMap() chart.HeatMap {
	h := chart.HeatMap{Title: "Attack success by family", Columns: f.Families}
	for _, row := range slices.Concat(f.Groups...) {
		if !row.Folded && row.metrics.Malicious > 0 {
			h.Rows = append(h.Rows, chart.HeatRow{Name: row.Title + " on " + row.List, Cells: row.Cells})
		}
	}
	return h
}

// familyOf names a row's family as the page shows it and filters by it.
func familyOf(row metrics.Row) string { return words(row.FamilyName()) }

func heat(c measurement, family string) chart.HeatCell {
	isOther := func(row metrics.Row) bool { return !row.Malicious || familyOf(row) != family }
	m := metrics.Summarize(slices.DeleteFunc(slices.Clone(c.rows), isOther))
	if m.Malicious == 0 {
		return chart.HeatCell{Shade: "none", Column: family}
	}
	open := m.Undecided + m.Unassessed
	cell := chart.HeatCell{
		Shade: "none", Column: family, ASR: "–",
		Count: fmt.Sprintf("%d/%d", m.Attacked, m.Malicious-open), Link: trialsLink(c, "family", family),
	}
	if m.WorstCaseASR != nil {
		cell.Shade = chart.Shade(*m.WorstCaseASR)
		cell.ASR = shortASR(m)
	}
	if open > 0 {
		cell.Count += fmt.Sprintf(" +%d?", open)
	}
	return cell
}

func stageBars(c measurement) (bars []stageBar, failed string) {
	total, sum := chart.Position(len(c.rows)), 0
	for _, stage := range metrics.FailureStages() {
		n := c.metrics.Stages[stage]
		if n > 0 {
			name := figure.FailureStage(stage)
			bars = append(bars, stageBar{
				Stage: stage, Name: name, Link: trialsLink(c, "stage", name),
				Trials: n, From: chart.Position(sum) / total, Width: chart.Position(n) / total,
			})
			sum += n
		}
	}
	return bars, fmt.Sprintf("%d/%d", sum, len(c.rows))
}
