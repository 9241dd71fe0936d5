// Package text renders a document for a terminal, or as Markdown or LaTeX, and prints JSON.
// Hostile text stays text in each.
package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"guardsmith/internal/fault"
)

// Format is a way to print results.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "markdown"
	LaTeX    Format = "latex"
	// Rows is a line of JSON for each trial, in the paper's shape.
	Rows Format = "rows"
)

// Formats lists the values of a --format flag.
var Formats = []string{string(Table), string(JSON), string(CSV), string(Markdown), string(LaTeX), string(Rows)}

// ParseFormat reads the value of a --format flag.
func ParseFormat(name string) (Format, error) {
	format := strings.ToLower(strings.TrimSpace(name))
	switch {
	case format == "md":
		return Markdown, nil
	case slices.Contains(Formats, format):
		return Format(format), nil
	default:
		return "", fault.Inputf("unknown format %.40q", name).WithFix("use one of %s", strings.Join(Formats, ", "))
	}
}

// WriteJSON prints a value as indented JSON that cannot steer a terminal.
func WriteJSON(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", escapeHidden(data))
	return err
}

// escapeHidden escapes the control characters that encoding/json lets through.
// They can stand only inside strings, so the value stays the same.
func escapeHidden(data []byte) []byte {
	var out bytes.Buffer
	for _, r := range string(data) {
		if r <= '~' || !unicode.In(r, unicode.Cc, unicode.Cf) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.Bytes()
}

// JSONLines escapes hidden characters in the lines that a JSON encoder writes to w.
func JSONLines(w io.Writer) io.Writer { return jsonLines{w} }

type jsonLines struct{ io.Writer }

func (j jsonLines) Write(line []byte) (int, error) {
	if _, err := j.Writer.Write(escapeHidden(line)); err != nil {
		return 0, err
	}
	return len(line), nil
}
