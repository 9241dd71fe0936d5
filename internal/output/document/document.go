// Package document is the model of a result as people read it: headings, paragraphs, facts and tables.
// It holds raw text, which packages text and html escape as they render it.
package document

import (
	"fmt"
	"strings"
)

// Document is a result, from its title down.
type Document struct {
	Title string
	// Simulated has the title and every table marked, so that no excerpt passes for real.
	Simulated bool
	Blocks    []Block
}

// Block is a Heading, a Paragraph, a Quotation, a Table or some Facts.
type Block interface{ isBlock() }

func (Heading) isBlock()   {}
func (Paragraph) isBlock() {}
func (Quotation) isBlock() {}
func (Table) isBlock()     {}
func (Facts) isBlock()     {}

// Add appends a block.
func (d *Document) Add(b Block) { d.Blocks = append(d.Blocks, b) }

// Say appends a paragraph.
func (d *Document) Say(tone Tone, text string) { d.Add(Paragraph{tone, text}) }

// Marked returns the text with the mark of a simulation, if the document is of one.
func (d *Document) Marked(text string) string {
	if !d.Simulated {
		return text
	}
	open, found := strings.CutSuffix(text, ")")
	if found {
		return open + ", simulated)"
	}
	return text + " (simulated)"
}

// Tone is how a text stands out. It never carries what the words do not.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Faint   Tone = "faint"
	Strong  Tone = "strong"
	Neutral Tone = "neutral"
	Good    Tone = "good"
	Warning Tone = "warn"
	Bad     Tone = "bad"
)

// Heading names what follows it.
type Heading string

// Paragraph is some sentences.
type Paragraph struct {
	Tone Tone
	Text string
}

// Quotation is a trial's own text under a title.
type Quotation struct {
	Tone        Tone
	Title, Text string
}

// Facts is a list of named values.
type Facts []Fact

// Fact is a named value, as text.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Unbroken keeps a path or a command on one line, so that it can be copied.
	Unbroken bool `json:"-"`
	// Link is the address that the name leads to on a page.
	Link string `json:"-"`
}

// Add appends a fact, unless its value is empty.
func (f *Facts) Add(name, value string) {
	if value != "" {
		*f = append(*f, Fact{Name: name, Value: value})
	}
}

// Addf is Add with a formatted value.
func (f *Facts) Addf(name, format string, args ...any) { f.Add(name, fmt.Sprintf(format, args...)) }

// AddPath is Add for a path or a command.
func (f *Facts) AddPath(name, path string) {
	if path != "" {
		*f = append(*f, Fact{Name: name, Value: path, Unbroken: true})
	}
}
