package text

import (
	"io"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

var diffTones = map[string]document.Tone{
	"file": document.Strong, "hunk": document.Faint, "added": document.Good, "removed": document.Bad,
}

// Diff prints a unified diff, with hidden characters spelled out.
func Diff(w io.Writer, diff string) error {
	colour := painterFor(w)
	var out strings.Builder
	for line := range strings.Lines(escape.Terminal(diff)) {
		out.WriteString(colour.paint(diffTones[figure.DiffKind(line)], strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
