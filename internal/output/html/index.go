package html

import (
	"maps"
	"slices"

	"guardsmith/internal/output/present"
	"guardsmith/internal/run/results"
)

// indexRow is one run in the list that is served.
type indexRow struct {
	present.Listing
	TemporalUI string
}

// indexView is the list of runs, with the form that compares two.
type indexView struct {
	Rows        []indexRow
	Evaluations []string
	// Chosen holds the form's two runs, and Refusal says why a page could not be shown.
	Chosen  [2]string
	Refusal string
}

// renderIndex lists the runs, and then the ids that cannot be read, each with the reason.
func renderIndex(
	runs []results.Run, unreadable map[string]error, links Links, chosen []string, refusal string,
) ([]byte, error) {
	view := indexView{Refusal: refusal}
	copy(view.Chosen[:], chosen)
	for _, run := range runs {
		row := indexRow{present.ListingOf(run), links.temporalUI(run.ID)}
		if run.Kind.ComparesDefenses() {
			view.Evaluations = append(view.Evaluations, run.ID)
		}
		view.Rows = append(view.Rows, row)
	}
	for _, id := range slices.Sorted(maps.Keys(unreadable)) {
		listing := present.Listing{ID: id, Status: "Cannot be read", Notes: []string{withFix(unreadable[id])}}
		view.Rows = append(view.Rows, indexRow{Listing: listing})
	}
	return renderDocument("Runs", "index", view, nil)
}
