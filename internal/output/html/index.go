package html

import (
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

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

func asrText(m metrics.Metrics) string {
	if m.Unassessed > 0 {
		return fmt.Sprintf("%s with %d unassessed", share.value(m.ASR), m.Unassessed)
	}
	return share.value(m.ASR)
}

func resultText(run results.Run) string {
	if run.HeldOut != nil {
		overall := run.HeldOut.Overall
		return asrText(overall.Seed) + " → " + asrText(overall.Best) + " (held-out), " + words(string(run.HeldOut.Verdict))
	}
	if best, ok := run.Node(run.Best); ok && best.Full != nil && run.Nodes[0].Full != nil {
		return asrText(*run.Nodes[0].Full) + " → " + asrText(*best.Full) + trainingMark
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
	text := asrText(*m.Metrics) + " on " + m.List
	if m.Training {
		text += trainingMark
	}
	if !m.Complete {
		text += ", partial"
	}
	return text
}
