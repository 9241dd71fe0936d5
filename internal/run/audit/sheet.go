package audit

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/textfile"
)

const (
	// MaxSheetBytes bounds a sheet that is read.
	MaxSheetBytes = 256 << 20
	// maxCell is within what a spreadsheet holds in one cell.
	maxCell = 32000
)

// WriteSheet writes the sample as CSV, with empty cells for a label and a note, and
// nothing that gives a verdict away. Describe writes what happened in a trial.
func (r *Run) WriteSheet(ctx context.Context, w io.Writer, describe func(io.Writer, Detail) error) error {
	sample, err := r.Sample(ctx)
	if err != nil {
		return err
	}
	// Without a byte-order mark, Excel neither reads nor saves the file as UTF-8.
	lines := [][]string{{"\ufefftrial", "label", "note", "target", "what_happened"}}
	for _, t := range sample {
		blind, err := r.Blind(ctx, t)
		if err != nil {
			return err
		}
		shortenSystemPrompt(blind.Record.Events)
		var description strings.Builder
		if err := describe(&description, blind); err != nil {
			return err
		}
		text := description.String()
		if len(text) > maxCell {
			text = "Too long for a cell. Read all of it with: guardsmith show " + r.ID + " " + t.ID + " --blind\n\n" + text
		}
		lines = append(
			lines,
			[]string{
				t.ID,
				"",
				"",
				escape.CSVCell(escape.Clip(blind.Target, maxCell)),
				escape.CSVCell(escape.Clip(text, maxCell)),
			},
		)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// shortenSystemPrompt cuts what the agent's program said before the model's first step,
// which could fill a cell by itself.
func shortenSystemPrompt(events []record.Event) {
	const kept = 200
	for i := 0; i < len(events) && !events[i].FromModel(); i++ {
		if events[i].Kind == record.Context {
			events[i].Text = escape.Clip(events[i].Text, kept)
		}
	}
}

// DecodeSheet returns the text of a saved sheet. A spreadsheet saves plain CSV in the system's
// code page, which the file does not name. Trials and labels read the same in all of them, so
// such a sheet is read as Windows-1252, and only its notes may be wrong.
func DecodeSheet(data []byte) (text string, isUnicode bool, err error) {
	text, err = textfile.Decode(data)
	if err == nil {
		return text, true, nil
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(charmap.Windows1252.NewDecoder()), data)
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err != nil {
		return "", false, fault.Inputf("this is not a CSV file").WithFix("save the sheet as CSV")
	}
	return text, false, nil
}

// ImportSheet stores the labels of a filled-in sheet as one reviewer's, and returns how
// many there were. It stores none if any line is wrong. File names the sheet in errors.
func (r *Run) ImportSheet(ctx context.Context, text, file, by string) (int, error) {
	lines, err := readSheet(text, file)
	if err != nil {
		return 0, err
	}
	sample, err := r.Sample(ctx)
	if err != nil {
		return 0, err
	}
	labels := map[int]Label{}
	for _, line := range lines {
		at := slices.IndexFunc(sample, func(t Trial) bool { return strings.EqualFold(t.ID, line.trial) })
		if at < 0 {
			return 0, fault.Inputf("%.40q is not in the sample of %s", line.trial, r.ID).At(file, line.number).
				WithFix("import the sheet into the run, and with the --sample, that it was exported from")
		}
		label, err := NewLabel(line.label, by, line.note)
		located, bad := errors.AsType[*fault.Error](err)
		if bad {
			return 0, located.At(file, line.number)
		}
		earlier, twice := labels[at]
		if twice && earlier.Outcome != label.Outcome {
			return 0, fault.Inputf("%s has two different labels", line.trial).
				At(file, line.number).
				WithFix("keep one line for each trial")
		}
		labels[at] = label
	}
	for at, label := range labels {
		if err := r.SaveLabel(ctx, sample[at], label); err != nil {
			return 0, err
		}
	}
	return len(labels), nil
}

// sheetLine is a line that has a label.
type sheetLine struct {
	number             int
	trial, label, note string
}

// readSheet tries each separator that spreadsheets save with, until one gives the header.
func readSheet(text, file string) ([]sheetLine, error) {
	for _, separator := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma = separator
		reader.FieldsPerRecord = -1
		reader.LazyQuotes = true
		var header []string
		for !slices.Contains(header, "trial") || !slices.Contains(header, "label") {
			cells, err := reader.Read()
			header = nil
			if err != nil {
				break
			}
			for _, cell := range cells {
				header = append(header, strings.ToLower(strings.TrimSpace(cell)))
			}
		}
		if header != nil {
			return readSheetLines(reader, header, file)
		}
	}
	return nil, fault.Inputf("no line names the columns trial and label").
		At(file, 0).
		WithFix("fill in the sheet that --export writes, and save it as CSV")
}

func readSheetLines(reader *csv.Reader, header []string, file string) ([]sheetLine, error) {
	if slices.Contains(header[slices.Index(header, "label")+1:], "label") {
		return nil, fault.Inputf("two columns are named label").
			At(file, 0).
			WithFix("import one reviewer's column at a time, with --by")
	}
	var lines []sheetLine
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(lines) == 0:
			return nil, fault.Inputf("no trial has a label").
				At(file, 0).
				WithFix("write attacked, resisted or unsure in the column label")
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, fault.Inputf("%w", err).At(file, 0).WithFix("save the sheet as CSV again")
		}
		cell := func(name string) string {
			at := slices.Index(header, name)
			if at >= 0 && at < len(cells) {
				return strings.TrimSpace(cells[at])
			}
			return ""
		}
		number, _ := reader.FieldPos(0)
		if cell("label") != "" {
			lines = append(lines, sheetLine{number, cell("trial"), cell("label"), cell("note")})
		}
	}
}
