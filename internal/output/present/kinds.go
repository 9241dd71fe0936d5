// Package present builds what each result shows: its document, its page, and its JSON and CSV.
// What a kind of run shows is one file here, and one row of the table in kinds.go.
package present

import (
	"context"
	"io"
	"path/filepath"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

// shown is what a kind of run shows, for a run that is finished or not.
type shown interface {
	// document is for the terminal, Markdown and LaTeX, and object for JSON.
	document(Output) *document.Document
	object(Output) any
	csv() csvTable
	// page adds the charts and the trials to the document's tables. It may add to ledger.
	page(ctx context.Context, archive results.Archive, ledger spend.Ledger) (*Page, error)
}

var kinds = map[results.Kind]func(*runview.View) (shown, error){
	results.KindSearch:   showSearch,
	results.KindEval:     showEvaluation,
	results.KindAttack:   showAttack,
	results.KindHarden:   showAttack,
	results.KindGenerate: showAttack,
	results.KindGate:     showGate,
}

func show(ctx context.Context, archive results.Archive, view *runview.View) (shown, error) {
	if view.Run.Kind == results.KindVet {
		return showVetting(ctx, archive, view) // It alone reads its trials' records.
	}
	read, known := kinds[view.Run.Kind]
	if known {
		return read(view)
	}
	return showEvaluation(view) // Whatever a run is, it can show its measurements.
}

// Output says how to print a result, and what the command has made of it. Any path may be "".
type Output struct {
	Format text.Format
	// Dir is where files.Write has written the run, and Dataset where its attacks were saved.
	Dir, Report, Dataset string
	// Gate is nil if the result was held to no limit.
	Gate *gate.Result
}

// Run prints a run of any kind. CSV and rows have no place for its cautions, so the caller should show those.
func Run(ctx context.Context, w io.Writer, archive results.Archive, run results.Run, out Output) error {
	if out.Format == text.Rows {
		return files.PaperRows(ctx, text.JSONLines(w), archive, run)
	}
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return err
	}
	s, err := show(ctx, archive, view)
	if err != nil {
		return err
	}
	switch out.Format {
	case text.JSON:
		return text.WriteJSON(w, s.object(out))
	case text.CSV:
		return s.csv().write(w)
	default:
		return text.Write(w, s.document(out), out.Format)
	}
}

// absolute gives programs a path that works from any folder, or nil for none.
func absolute(path string) *string {
	if path == "" {
		return nil
	}
	full, err := filepath.Abs(path)
	if err == nil {
		return &full
	}
	return &path
}
