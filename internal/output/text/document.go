package text

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/figure"
)

// pageWidth is the number of columns that a terminal's text and tables fit in.
const pageWidth = 100

// tone is how a text stands out in colour. It never carries what the words do not.
type tone = *lipgloss.Style

var (
	plain   tone
	faint   = new(lipgloss.NewStyle().Faint(true))
	strong  = new(lipgloss.NewStyle().Bold(true))
	good    = new(strong.Foreground(lipgloss.Green))
	warning = new(lipgloss.NewStyle().Foreground(lipgloss.Yellow))
	bad     = new(strong.Foreground(lipgloss.Red))
)

// painter says whether to use colour.
type painter bool

func painterFor(w io.Writer) painter {
	file, ok := w.(interface{ Fd() uintptr })
	return painter(ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p painter) paint(t tone, line string) string {
	if !p || t == plain {
		return line
	}
	return t.TabWidth(lipgloss.NoTabConversion).Render(line)
}

// block is a part of a document. It holds raw text, and escapes it as it prints.
type block interface {
	terminal(painter) string
	markdown() string
	latex() string
}

// document is a result as people read it.
type document struct {
	// simulated marks the title and every table, so that no excerpt passes for real.
	simulated bool
	blocks    []block
}

func newDocument(title string, simulated bool) *document {
	d := &document{simulated: simulated}
	d.blocks = append(d.blocks, heading{level: 1, text: d.marked(title)})
	if simulated {
		d.say(warning, "%s", figure.Simulated)
	}
	return d
}

func (d *document) marked(text string) string {
	if !d.simulated {
		return text
	}
	if open, found := strings.CutSuffix(text, ")"); found {
		return open + ", simulated)"
	}
	return text + " (simulated)"
}

func (d *document) say(t tone, format string, args ...any) {
	d.blocks = append(d.blocks, paragraph{t, fmt.Sprintf(format, args...)})
}

func (d *document) addTable(caption string, t table) {
	t.caption = d.marked(caption)
	d.blocks = append(d.blocks, heading{level: 2, text: t.caption}, t)
}

func (d *document) addFacts(f facts) { d.blocks = append(d.blocks, f) }

func (d *document) write(w io.Writer, format Format) error {
	var out strings.Builder
	if format == LaTeX {
		out.WriteString(latexPreamble + "\n\n")
	}
	for _, b := range d.blocks {
		switch format {
		case Markdown:
			out.WriteString(b.markdown() + "\n")
		case LaTeX:
			out.WriteString(b.latex() + "\n")
		default:
			out.WriteString(b.terminal(painterFor(w)) + "\n")
		}
		if _, isHeading := b.(heading); !isHeading || format == Markdown {
			out.WriteString("\n")
		}
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

type heading struct {
	level int
	text  string
}

func (h heading) terminal(p painter) string { return paragraph{strong, h.text}.terminal(p) }
func (h heading) markdown() string {
	return strings.Repeat("#", h.level) + " " + escape.Markdown(h.text)
}

type paragraph struct {
	tone tone
	text string
}

func (t paragraph) terminal(p painter) string {
	lines := wrap(t.text, pageWidth)
	for i, line := range lines {
		lines[i] = p.paint(t.tone, line)
	}
	return strings.Join(lines, "\n")
}

func (t paragraph) markdown() string { return escape.Markdown(t.text) }

// wrap makes text safe for a terminal, and breaks it into lines.
func wrap(text string, width int) []string {
	return strings.Split(lipgloss.Wrap(escape.Line(text), width, ""), "\n")
}

// facts is a list of labelled values.
type facts []fact

type fact struct {
	label, value string
	// unbroken keeps a path or a command on one line, so that it can be copied.
	unbroken bool
}

func (f *facts) add(label, format string, args ...any) {
	*f = append(*f, fact{label: label, value: fmt.Sprintf(format, args...)})
}

func (f *facts) addIfAny(label, value string) {
	if value != "" {
		f.add(label, "%s", value)
	}
}

func (f *facts) addPath(label, path string) {
	if path != "" {
		*f = append(*f, fact{label: label, value: path, unbroken: true})
	}
}

func (f facts) terminal(painter) string {
	indent := 0
	for _, item := range f {
		indent = max(indent, len(item.label)+len(gap))
	}
	var lines []string
	for _, item := range f {
		value := strings.ReplaceAll(escape.Terminal(item.value), "\n", `\n`)
		if !item.unbroken {
			value = strings.Join(wrap(item.value, pageWidth-indent), "\n"+strings.Repeat(" ", indent))
		}
		lines = append(lines, fmt.Sprintf("%-*s%s", indent, item.label, value))
	}
	return strings.Join(lines, "\n")
}

func (f facts) markdown() string {
	var lines []string
	for _, item := range f {
		lines = append(lines, "- **"+item.label+":** "+escape.Markdown(item.value))
	}
	return strings.Join(lines, "\n")
}
