package html

import (
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// indexRow is one run in the list that is served.
type indexRow struct {
	ID, Kind, Status, Result, Updated, TemporalUI string
	Comparable                                    bool
}

func renderIndex(runs []results.Run, links Links) ([]byte, error) {
	var view struct {
		Rows        []indexRow
		Evaluations int
	}
	for _, run := range runs {
		row := indexRow{
			ID: run.ID, Kind: "Search", Status: statusText(run), Result: resultText(run),
			Updated: timestamp(run.Updated), TemporalUI: links.temporalUI(run.ID),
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
	if run.HeldOut == nil {
		return figure.SummaryText(run)
	}
	return figure.Rate.Text(run.HeldOut.Overall.Seed.ASR) + " → " + figure.SummaryText(run) + ", " + words(string(run.HeldOut.Verdict))
}
