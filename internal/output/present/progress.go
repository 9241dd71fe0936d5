package present

import (
	"cmp"
	"fmt"
	"slices"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

// fullEvaluation is a node's full evaluation, and what had been spent when it ended.
type fullEvaluation struct {
	node   search.Node
	round  int
	tokens float64
}

// fullEvaluations charges a full evaluation with every earlier round, its own jobs and
// those of its ancestors so far. The total leaves out the held-out lists, which improve nothing.
func (s *searchData) fullEvaluations(paid map[string]spend.Paid) (reached []fullEvaluation, total float64) {
	for id := range s.jobs {
		total += float64(paid[id].Tokens.Total())
	}
	for _, node := range s.run.Nodes {
		if node.Full == nil || node.Full.WorstCaseASR == nil {
			continue
		}
		m := fullEvaluation{node: node}
		for _, id := range node.FullJobs {
			m.round = max(m.round, s.jobs[id].Round)
		}
		ancestors := map[string]bool{}
		for parent, ok := s.run.Node(node.Parent); ok; parent, ok = s.run.Node(parent.Parent) {
			ancestors[parent.ID] = true
		}
		for id, job := range s.jobs {
			if job.Round < m.round || job.Round == m.round && ancestors[job.Node] ||
				slices.Contains(node.FullJobs, id) {
				m.tokens += float64(paid[id].Tokens.Total())
			}
		}
		reached = append(reached, m)
	}
	slices.SortStableFunc(reached, func(a, b fullEvaluation) int {
		return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.tokens, b.tokens))
	})
	return reached, total
}

// progress plots the best guard's ASR against the tokens spent, or against rounds
// where every trial was reused and so nothing was spent.
func (s *searchData) progress(paid map[string]spend.Paid) *chart.Plot {
	reached, end := s.fullEvaluations(paid)
	if len(reached) == 0 {
		return nil
	}
	title, xOf := "Tokens spent, all roles", func(m fullEvaluation) float64 { return m.tokens }
	if end == 0 {
		title, xOf = "Round (no token was spent)", func(m fullEvaluation) float64 { return float64(m.round) }
		end = xOf(reached[len(reached)-1])
	}
	highest := 0.1
	for _, m := range reached {
		highest = max(highest, *m.node.Full.WorstCaseASR)
	}
	p := &chart.Plot{
		Title:   "Best ASR against tokens spent",
		Caption: "Training figures, from full evaluations. The line follows the best guard so far.",
		X:       chart.NewAxis(title, 0, max(end, 5), false, figure.Compact),
		Y:       chart.NewAxis("Attack success", 0, min(1, highest+0.02), true, figure.Percent),
	}
	if slices.ContainsFunc(reached, func(m fullEvaluation) bool { return hasOpenAttacks(*m.node.Full) }) {
		p.Caption += " Undecided and unassessed attacks count as successes."
	}
	var leader *search.Node
	var x, y chart.Position
	for _, m := range reached {
		pt := chart.Point{Series: s.series(m.node.ID), X: p.X.At(xOf(m)), Y: p.Y.At(*m.node.Full.WorstCaseASR)}
		asr := figure.ASRText(m.node.Full.ASR, m.node.Full.WorstCaseASR)
		pt.Description = fmt.Sprintf("%s: ASR %s in round %d, after %s tokens",
			pt.Title, asr, m.round, figure.Compact(m.tokens))
		p.Points = append(p.Points, pt)
		if leader != nil && !s.overtakes(m.node, *leader) {
			continue
		}
		if leader != nil {
			p.Steps = append(p.Steps,
				chart.Segment{X1: x, Y1: y, X2: pt.X, Y2: y}, chart.Segment{X1: pt.X, Y1: y, X2: pt.X, Y2: pt.Y})
		}
		leader = &m.node
		x = pt.X
		y = pt.Y
	}
	p.Steps = append(p.Steps, chart.Segment{X1: x, Y1: y, X2: p.X.At(end), Y2: y})
	p.PlaceLabels()
	return p
}

// overtakes leaves ties to the search, which knows which of equals it chose.
func (s *searchData) overtakes(node, leader search.Node) bool {
	if node.ID == s.run.Best {
		return true
	}
	return !belowFloor(node) && node.Full.Score != nil && leader.Full.Score != nil &&
		*node.Full.Score > *leader.Full.Score
}

func belowFloor(node search.Node) bool {
	return node.Full != nil && node.Full.Eligible != nil && !*node.Full.Eligible
}
