package live

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"guardsmith/internal/control/operator"
	"guardsmith/internal/escape"
	"guardsmith/internal/run/results"
)

// remindEvery is how often plain output repeats a state that has not changed.
const remindEvery = time.Minute

// Display writes views of a run. It is not safe for concurrent use.
type Display struct {
	out io.Writer
	// size is nil where out is no terminal.
	size   func() (width, height int)
	colour bool

	// drawn is how many lines the last view left on the terminal.
	drawn int
	// said holds the plain lines that are still true, and saidAt when one was last printed.
	said   []string
	saidAt time.Time
}

// New returns a display that suits out. It honours NO_COLOR and TERM=dumb.
func New(out io.Writer, getenv func(string) string) *Display {
	d := &Display{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && getenv("TERM") != "dumb" {
		d.colour = getenv("NO_COLOR") == ""
		d.size = func() (int, int) {
			width, height, err := term.GetSize(int(file.Fd()))
			if err == nil && width > 0 {
				return width, height
			}
			return 80, 24
		}
	}
	return d
}

// Show brings the display up to a view.
func (d *Display) Show(view operator.View) {
	if d.size != nil {
		d.redraw(frame(view))
		return
	}
	var news []string
	current := []string{headline(view)}
	for _, notice := range notices(view, false) {
		current = append(current, notice.text)
	}
	for i, text := range current {
		due := time.Since(d.saidAt) > remindEvery && view.Phase != results.PhasePaused
		if slices.Contains(d.said, text) && !due {
			continue
		}
		if i == 0 {
			text += " | " + spending(view)
		}
		news = append(news, escape.Line(text))
	}
	d.said = current
	if len(news) > 0 {
		d.saidAt = time.Now()
		fmt.Fprintln(d.out, strings.Join(news, "\n"))
	}
}

// Note shows a line in place of a view, such as why there is none.
func (d *Display) Note(text string) {
	if d.size != nil {
		d.redraw([]line{{text, alert}})
	} else if !slices.Contains(d.said, text) {
		d.said = append(d.said, text)
		fmt.Fprintln(d.out, escape.Line(text))
	}
}

// Clear takes the view off the terminal, so that other output can follow.
func (d *Display) Clear() {
	if d.size != nil {
		d.redraw(nil)
	}
}

// Print writes a view once, in full and without colour.
func Print(out io.Writer, view operator.View) {
	for _, l := range frame(view) {
		fmt.Fprintln(out, l.inert())
	}
}

func frame(view operator.View) []line {
	return slices.Concat(
		[]line{{headline(view), strong}},
		notices(view, true),
		jobLines(view),
		[]line{{spending(view), faint}},
	)
}

// redraw cuts lines to the terminal's size, since a line that wrapped or scrolled
// away could not be drawn over.
func (d *Display) redraw(lines []line) {
	width, height := d.size()
	lines = lines[:min(len(lines), max(1, height-1))]
	var frame strings.Builder
	if d.drawn > 0 {
		frame.WriteString("\r" + ansi.CursorUp(d.drawn) + ansi.EraseScreenBelow)
	}
	for _, l := range lines {
		text := ansi.Truncate(l.inert(), width-1, "...")
		if d.colour {
			text = l.style.Styled(text)
		}
		frame.WriteString(text + "\n")
	}
	d.drawn = len(lines)
	fmt.Fprint(d.out, frame.String())
}
