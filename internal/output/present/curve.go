package present

import (
	"fmt"
	"slices"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// curve plots attack success by try, beside that of unchanged retries.
func curve(a results.Attack) *chart.Plot {
	p := &chart.Plot{
		Title: figure.AttackName(a), Caption: "Attacks that have succeeded by each try.",
		X: chart.CountingAxis("Try", len(a.Tries)), Y: chart.NewAxis("Attack success", 0, 1, true, figure.Percent),
	}
	last := a.Last()
	if last.WorstCaseASR != nil && (last.ASR == nil || *last.WorstCaseASR > *last.ASR) {
		p.Caption += " With the tries that decided nothing, up to " + figure.Rate.Text(last.WorstCaseASR) + " may have."
	}
	rewrittenOnTop := a.Last().OverControl == nil || a.Last().OverControl.Value >= 0
	for _, line := range []struct {
		name     string
		role     document.Role
		values   []*float64
		segments *[]chart.Segment
	}{
		{"rewritten", document.Contender, a.ASRByTry, &p.Steps},
		{"unchanged", document.Baseline, a.ControlByTry, &p.Baseline},
	} {
		for i, asr := range line.values {
			if asr == nil {
				break
			}
			pt := chart.Point{X: p.X.At(float64(i + 1)), Y: p.Y.At(*asr)}
			pt.Role = line.role
			pt.Description = fmt.Sprintf("%s, try %d: %s", line.name, i+1, figure.Rate.Text(asr))
			if i > 0 {
				previous := p.Points[len(p.Points)-1]
				*line.segments = append(*line.segments,
					chart.Segment{X1: previous.X, Y1: previous.Y, X2: pt.X, Y2: pt.Y})
			}
			if i == len(line.values)-1 {
				pt.Title = line.name
				pt.Label = &chart.Label{DX: 10, DY: 12, Anchor: "start"}
				if (line.role == document.Contender) == rewrittenOnTop {
					pt.Label.DY = -4
				}
			}
			p.Points = append(p.Points, pt)
		}
	}
	slices.Reverse(p.Points)
	return p
}
