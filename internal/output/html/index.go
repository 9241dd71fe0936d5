package html

import (
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// indexRow is one run in the list that is served.
type indexRow struct {
	ID, Kind, Status, Result, Updated, TemporalUI string
}

// indexView is the list of runs, with the form that compares two.
type indexView struct {
	Rows        []indexRow
	Evaluations []string
	// Chosen holds the form's two runs, and Refusal says why a page could not be shown.
	Chosen  [2]string
	Refusal string
}

func renderIndex(runs []results.Run, links Links, chosen []string, refusal string) ([]byte, error) {
	view := indexView{Refusal: refusal}
	copy(view.Chosen[:], chosen)
	for _, run := range runs {
		row := indexRow{
			ID: run.ID, Kind: figure.Title(run.Kind), Status: statusText(run), Result: resultText(run),
			Updated: timestamp(run.Updated), TemporalUI: links.temporalUI(run.ID),
		}
		if run.Kind == results.KindEval {
			view.Evaluations = append(view.Evaluations, run.ID)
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
