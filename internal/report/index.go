package report

import "guardsmith/internal/results"

// indexRow is one run in the list that is served.
type indexRow struct {
	ID, Kind, Status, Result, Updated, TemporalUI string
	Simulated, Comparable                         bool
}

func renderIndex(runs []results.Run, links Links) ([]byte, error) {
	var view struct {
		Rows        []indexRow
		Evaluations int
	}
	for _, run := range runs {
		row := indexRow{
			ID: run.ID, Kind: "Search", Status: statusText(run), Result: resultText(run),
			Updated: timestamp(run.Updated), TemporalUI: links.temporalUI(run.ID), Simulated: run.Simulated,
		}
		if run.Kind == results.KindEval {
			row.Kind, row.Comparable = "Evaluation", true
			view.Evaluations++
		}
		view.Rows = append(view.Rows, row)
	}
	return renderDocument("Runs", "index", view, nil)
}

func resultText(run results.Run) string {
	if run.HeldOut != nil {
		overall := run.HeldOut.Overall
		return share.value(overall.Seed.ASR) + " → " + share.value(overall.Best.ASR) + " (held-out)"
	}
	if best, ok := run.Node(run.Best); ok && best.Full != nil && run.Nodes[0].Full != nil {
		return share.value(run.Nodes[0].Full.ASR) + " → " + share.value(best.Full.ASR) + trainingMark
	}
	if run.Kind == results.KindSearch || len(run.Measurements) == 0 {
		return notMeasured
	}
	if len(run.Measurements) > 1 {
		return count(len(run.Measurements), "measurement")
	}
	m := run.Measurements[0]
	if m.Metrics == nil {
		return notMeasured
	}
	text := share.value(m.Metrics.ASR) + " on " + m.List
	if m.Training {
		text += trainingMark
	}
	if !m.Complete {
		text += ", partial"
	}
	return text
}
