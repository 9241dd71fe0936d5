package present

import (
	"slices"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/runview"
)

// grid has a row for each defence and guard, and a column for each agent and model.
func (e evaluations) grid() *chart.HeatMap {
	grid := &chart.HeatMap{Title: "Attack success by defence, agent and model"}
	victimOf := func(s runview.Subject) string { return s.First().VictimName() }
	for _, group := range groupBy(e.subjects, victimOf) {
		grid.Columns = append(grid.Columns, victimOf(group[0]))
	}
	for _, group := range groupBy(e.subjects, func(s runview.Subject) string { return s.First().DefenseName() }) {
		row := chart.HeatRow{Name: group[0].First().DefenseName()}
		for _, column := range grid.Columns {
			cell := chart.HeatCell{Shade: "none"}
			i := slices.IndexFunc(group, func(s runview.Subject) bool { return victimOf(s) == column })
			if i >= 0 {
				cell = e.gridCell(group[i])
			}
			cell.Column = column
			row.Cells = append(row.Cells, cell)
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

func (e evaluations) gridCaption() string {
	training := 0
	for _, s := range e.subjects {
		if s.Pool().Training {
			training++
		}
	}
	switch training {
	case 0:
		return "Pooled over each defence's held-out lists"
	case len(e.subjects):
		return "Pooled over training lists, which flatter a guard that was chosen on them"
	default:
		return "Pooled over each defence's held-out lists or, in the marked cells, over training data"
	}
}

func (e evaluations) gridCell(s runview.Subject) chart.HeatCell {
	pool := s.Pool()
	m := pool.Metrics
	asr := figure.AttackSuccess.Cell(*pool.Metrics)
	cell := chart.HeatCell{
		Shade: "none", ASR: asr.Value, Count: asr.Remark, Link: link("trials", "guard", e.series(s).Subject),
	}
	if m.WorstCaseASR != nil {
		cell.Shade = chart.Shade(*m.WorstCaseASR)
	}
	if m.BenignUtility != nil {
		cell.Notes = append(cell.Notes, "benign utility "+figure.Score.Text(m.BenignUtility))
	}
	if m.Unassessed > 0 {
		cell.Notes = append(cell.Notes, figure.Int(m.Unassessed)+" unassessed")
	}
	if slices.ContainsFunc(s.Lists, func(l runview.List) bool { return l.TrainedOn > 0 }) && !pool.Training {
		cell.Notes = append(cell.Notes, "fewer lists are held out")
	}
	if pool.Training {
		cell.Notes = append(cell.Notes, "training data")
	}
	if !pool.Complete {
		cell.Notes = append(cell.Notes, "incomplete")
	}
	return cell
}
