package present

import (
	"io"
	"time"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
)

type listedRun struct {
	files.Header
	Kind    results.Kind `json:"kind"`
	Started time.Time    `json:"started"`
	Updated time.Time    `json:"updated"`
	// Metrics is the run's headline measurement, of which Basis says what it is.
	Metrics *metrics.Metrics `json:"metrics"`
	Basis   string           `json:"basis"`
}

// List prints a line for each run, as JSON or else as a table.
func List(w io.Writer, runs []results.Run, format text.Format) error {
	listed := make([]listedRun, len(runs))
	for i, run := range runs {
		listed[i] = listedRun{Header: files.HeaderOf(run), Kind: run.Kind, Started: run.Started, Updated: run.Updated}
		listed[i].Settings = nil
		listed[i].Metrics, listed[i].Basis = figure.Summary(run)
	}
	if format == text.JSON {
		return text.WriteJSON(w, map[string]any{"format": files.Format, "runs": listed})
	}
	t := document.NewTable("", "Id", "Kind", "State", "Updated (UTC)", "Attack success")
	t.Words = 4
	for i, run := range listed {
		state := string(run.Phase)
		if run.Phase == results.PhaseDone && !run.Complete {
			state = "incomplete"
		}
		t.Add(run.ID, figure.Cell{Value: string(run.Kind)}, figure.Cell{Value: state},
			figure.Cell{Value: run.Updated.UTC().Format("2006-01-02 15:04")},
			figure.Cell{Value: figure.SummaryText(runs[i])})
	}
	return text.Write(w, &document.Document{Blocks: []document.Block{t}}, format)
}

// Listing is a run in the list that is served.
type Listing struct {
	ID, Kind, Status, Result, Updated string
	// Notes say why an unfinished run stands still, or why a run cannot be read.
	Notes []string
}

// ListingOf sums a run up.
func ListingOf(run results.Run) Listing {
	return Listing{
		ID: run.ID, Kind: run.Kind.Title(), Status: statusText(run), Result: resultText(run),
		Updated: timestamp(run.Updated), Notes: holdupsOf(run),
	}
}

func resultText(run results.Run) string {
	if run.HeldOut == nil {
		return figure.SummaryText(run)
	}
	seed := figure.AttackSuccess.Cell(run.HeldOut.Overall.Seed).Value
	return seed + " → " + figure.SummaryText(run) + ", " + words(string(run.HeldOut.Conclusion))
}
