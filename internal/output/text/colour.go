package text

import (
	"io"
	"os"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"guardsmith/internal/output/document"
)

var styles = map[document.Tone]lipgloss.Style{
	document.Faint:   lipgloss.NewStyle().Faint(true),
	document.Strong:  lipgloss.NewStyle().Bold(true),
	document.Good:    lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Green),
	document.Warning: lipgloss.NewStyle().Foreground(lipgloss.Yellow),
	document.Bad:     lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Red),
}

// painter says whether to use colour.
type painter bool

func painterFor(w io.Writer) painter {
	file, isFile := w.(interface{ Fd() uintptr })
	wanted := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return painter(isFile && wanted && term.IsTerminal(int(file.Fd())))
}

func (p painter) paint(tone document.Tone, line string) string {
	style, standsOut := styles[tone]
	if !bool(p) || !standsOut {
		return line
	}
	return style.TabWidth(lipgloss.NoTabConversion).Render(line)
}
