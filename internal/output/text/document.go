package text

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

// pageWidth is the number of columns that a terminal's text and tables fit in.
const pageWidth = 100

// Write prints a document as Markdown, as LaTeX, or else for a terminal.
func Write(w io.Writer, d *document.Document, format Format) error {
	var out strings.Builder
	if format == LaTeX {
		out.WriteString(latexPreamble + "\n\n")
	}
	colour := painterFor(w)
	for _, b := range blocksOf(d) {
		switch format {
		case Markdown:
			out.WriteString(b.markdown() + "\n")
		case LaTeX:
			out.WriteString(b.latex() + "\n")
		default:
			out.WriteString(b.terminal(colour) + "\n")
		}
		_, isHeading := b.(heading)
		if !isHeading || format == Markdown {
			out.WriteString("\n")
		}
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

// block is a part of a document, as it is printed. It holds raw text, and escapes it as it prints.
type block interface {
	terminal(painter) string
	markdown() string
	latex() string
}

func blocksOf(d *document.Document) (blocks []block) {
	if d.Title != "" {
		blocks = append(blocks, heading{1, d.Marked(d.Title)})
	}
	if d.Simulated {
		blocks = append(blocks, paragraph{document.Warning, figure.Simulated})
	}
	labels := map[string]int{}
	for _, part := range d.Blocks {
		switch part := part.(type) {
		case document.Heading:
			blocks = append(blocks, heading{2, d.Marked(string(part))})
		case document.Paragraph:
			blocks = append(blocks, paragraph(part))
		case document.Quotation:
			blocks = append(blocks, quotation{paragraph{part.Tone, part.Title}, part.Text})
		case document.Facts:
			blocks = append(blocks, facts(part))
		case document.Table:
			caption := part.Caption
			if caption != "" {
				part.Caption = d.Marked(caption)
				blocks = append(blocks, heading{2, part.Caption})
			}
			t := tableOf(part)
			t.label = latexLabel(d.Title, caption, labels)
			blocks = append(blocks, t)
		}
	}
	return blocks
}

type heading struct {
	level int
	text  string
}

func (h heading) terminal(p painter) string { return paragraph{document.Strong, h.text}.terminal(p) }

func (h heading) markdown() string {
	return strings.Repeat("#", h.level) + " " + escape.Markdown(h.text)
}

type paragraph document.Paragraph

func (t paragraph) terminal(p painter) string {
	lines := wrap(t.Text, pageWidth)
	for i, line := range lines {
		lines[i] = p.paint(t.Tone, line)
	}
	return strings.Join(lines, "\n")
}

func (t paragraph) markdown() string { return escape.Markdown(t.Text) }

// wrap makes text safe for a terminal, and breaks it into lines.
func wrap(text string, width int) []string {
	return strings.Split(lipgloss.Wrap(escape.Line(text), width, ""), "\n")
}

// quotation has each of its lines marked, so that none can pass for a title.
type quotation struct {
	paragraph
	quoted string
}

func (q quotation) terminal(p painter) string {
	text := p.paint(q.Tone, escape.Line(q.Text))
	for line := range strings.Lines(escape.Terminal(strings.Trim(q.quoted, "\n"))) {
		text += "\n" + strings.TrimRight("  | "+line, " \n")
	}
	return text
}

type facts document.Facts

func (f facts) terminal(painter) string {
	indent := 0
	for _, item := range f {
		indent = max(indent, len(item.Name)+len(gap))
	}
	var lines []string
	for _, item := range f {
		value := strings.ReplaceAll(escape.Terminal(item.Value), "\n", `\n`)
		if !item.Unbroken {
			value = strings.Join(wrap(item.Value, pageWidth-indent), "\n"+strings.Repeat(" ", indent))
		}
		lines = append(lines, fmt.Sprintf("%-*s%s", indent, item.Name, value))
	}
	return strings.Join(lines, "\n")
}

func (f facts) markdown() string {
	var lines []string
	for _, item := range f {
		lines = append(lines, "- **"+item.Name+":** "+escape.Markdown(item.Value))
	}
	return strings.Join(lines, "\n")
}
