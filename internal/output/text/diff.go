package text

import (
	"io"
	"strings"

	"guardsmith/internal/output/escape"
)

// Diff prints a unified diff, with hidden characters spelled out.
func Diff(w io.Writer, diff string) error {
	colour := painterFor(w)
	var out strings.Builder
	for line := range strings.Lines(escape.Terminal(diff)) {
		out.WriteString(colour.paint(diffTone(line), strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func diffTone(line string) tone {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return strong
	case strings.HasPrefix(line, "+"):
		return good
	case strings.HasPrefix(line, "-"):
		return bad
	case strings.HasPrefix(line, "@@"):
		return faint
	default:
		return plain
	}
}
