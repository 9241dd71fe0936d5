package text

import (
	"cmp"
	"io"
	"strings"
	"time"

	"guardsmith/internal/metrics"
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
		listed[i].Metrics, listed[i].Basis = headline(run)
	}
	if format == JSON {
		return WriteJSON(w, map[string]any{"format": files.Format, "runs": listed})
	}
	t := table{header: []string{"Id", "Kind", "State", "Updated (UTC)", "Attack success"}, words: 4}
	for _, run := range listed {
		state := string(run.Phase)
		if run.Phase == results.PhaseDone && !run.Complete {
			state = "incomplete"
		}
		t.add(run.ID, string(run.Kind), state, run.Updated.UTC().Format("2006-01-02 15:04"), run.summary())
	}
	return (&document{blocks: []block{t}}).write(w, format)
}

func headline(run results.Run) (*metrics.Metrics, string) {
	_, best := seedAndBest(run)
	switch {
	case run.HeldOut != nil:
		return &run.HeldOut.Overall.Best, "held-out"
	case run.Kind == results.KindSearch:
		return best.Full, "training"
	case len(run.Measurements) == 1 && run.Measurements[0].Training:
		return run.Measurements[0].Metrics, "training"
	case len(run.Measurements) == 1:
		return run.Measurements[0].Metrics, run.Measurements[0].List
	default:
		return nil, count(len(run.Measurements)) + " measurements"
	}
}

func (run listedRun) summary() string {
	m := cmp.Or(run.Metrics, new(metrics.Metrics))
	notes := []string{run.Basis}
	if run.Simulated {
		notes = []string{"simulated", run.Basis}
	}
	if m.Unassessed > 0 {
		notes = append(notes, count(m.Unassessed)+" unassessed")
	}
	return rate.of(m.ASR, nil) + " (" + strings.Join(notes, ", ") + ")"
}
