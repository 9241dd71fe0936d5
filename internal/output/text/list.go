package text

import (
	"io"
	"time"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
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
func List(w io.Writer, runs []results.Run, format Format) error {
	listed := make([]listedRun, len(runs))
	for i, run := range runs {
		listed[i] = listedRun{Header: files.HeaderOf(run), Kind: run.Kind, Started: run.Started, Updated: run.Updated}
		listed[i].Settings = nil
		listed[i].Metrics, listed[i].Basis = figure.Summary(run)
	}
	if format == JSON {
		return WriteJSON(w, map[string]any{"format": files.Format, "runs": listed})
	}
	t := table{header: []string{"Id", "Kind", "State", "Updated (UTC)", "Attack success"}, words: 4}
	for i, run := range listed {
		state := string(run.Phase)
		if run.Phase == results.PhaseDone && !run.Complete {
			state = "incomplete"
		}
		t.add(run.ID, string(run.Kind), state, run.Updated.UTC().Format("2006-01-02 15:04"), figure.SummaryText(runs[i]))
	}
	return (&document{blocks: []block{t}}).write(w, format)
}
