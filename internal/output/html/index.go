package html

import (
	"maps"
	"slices"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// indexRow is one run in the list that is served.
type indexRow struct {
	ID, Kind, Status, Result, Updated, TemporalUI string
	// Notes say why an unfinished run stands still, or why a run cannot be read.
	Notes []message
}

// indexView is the list of runs, with the form that compares two.
type indexView struct {
	Rows        []indexRow
	Evaluations []string
	// Chosen holds the form's two runs, and Refusal says why a page could not be shown.
	Chosen  [2]string
	Refusal message
}

// renderIndex lists the runs, and then the ids that cannot be read, each with the reason.
func renderIndex(
	runs []results.Run, unreadable map[string]error, links Links, chosen []string, refusal string,
) ([]byte, error) {
	view := indexView{Refusal: messageOf(refusal)}
	copy(view.Chosen[:], chosen)
	for _, run := range runs {
		row := indexRow{
			ID: run.ID, Kind: figure.Title(run.Kind), Status: statusText(run), Result: resultText(run),
			Updated: timestamp(run.Updated), TemporalUI: links.temporalUI(run.ID), Notes: holdupsOf(run),
		}
		if run.Kind == results.KindEval {
			view.Evaluations = append(view.Evaluations, run.ID)
		}
		view.Rows = append(view.Rows, row)
	}
	for _, id := range slices.Sorted(maps.Keys(unreadable)) {
		reason := messageOf(withFix(unreadable[id]))
		view.Rows = append(view.Rows, indexRow{ID: id, Status: "Cannot be read", Notes: []message{reason}})
	}
	return renderDocument("Runs", "index", view, nil)
}

func resultText(run results.Run) string {
	if run.HeldOut == nil {
		return figure.SummaryText(run)
	}
	return figure.AttackSuccess.Cell(run.HeldOut.Overall.Seed).Value + " → " + figure.SummaryText(run) + ", " + words(string(run.HeldOut.Verdict))
}
