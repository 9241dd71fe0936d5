// Package chart draws a result's charts as SVG. Each is drawn by one function, whether for
// a page or for a file of its own.
package chart

import (
	"fmt"
	"html/template"
	"strings"
	"unicode/utf8"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
)

// Position is a share of a chart's width or height.
type Position float64

// String writes the position as a percentage.
func (p Position) String() string { return fmt.Sprintf("%.2f%%", 100*float64(p)) }

// The colours of the page's light theme. On a page, its style sheet overrides them by class.
const (
	inkColour   = "#161b26"
	mutedColour = "#5b6475"
	ruleColour  = "#e2e5eb"
)

var roleColours = map[document.Role]string{
	document.Baseline: "#8d97a9", document.Contender: "#2457d6", document.Other: "#b9c8ea",
}

// letterWidth is a generous width of one character of a chart's text, in pixels.
const letterWidth = 7.4

func textWidth(text string) float64 {
	return letterWidth * float64(utf8.RuneCountInString(escape.Line(text)))
}

// notInXML are the two characters that XML forbids and package escape lets through.
var notInXML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

func xmlText(text string) string {
	return template.HTMLEscapeString(notInXML.Replace(escape.Line(text)))
}

// canvas is the area in which positions lie. A page gets them as percentages, so that a chart fits any
// screen while its text keeps its size. A file gets pixels, so that Inkscape draws it as a browser does.
type canvas struct {
	shapes *strings.Builder
	onPage bool
	// The area's place in a file.
	left, top, width, height float64
}

// markup returns what draw puts on a page. All the text in it has passed through xmlText.
func markup(draw func(canvas)) template.HTML {
	c := canvas{shapes: &strings.Builder{}, onPage: true}
	draw(c)
	return template.HTML(c.shapes.String())
}

func (c canvas) length(offset, size float64, p Position) string {
	if c.onPage {
		return p.String()
	}
	return fmt.Sprintf("%.1f", offset+size*float64(p))
}

func (c canvas) x(p Position) string { return c.length(c.left, c.width, p) }
func (c canvas) y(p Position) string { return c.length(c.top, c.height, p) }

func (c canvas) add(format string, args ...any) { fmt.Fprintf(c.shapes, format+"\n", args...) }

// addOnPage adds what only a page needs, such as a link.
func (c canvas) addOnPage(format string, args ...any) {
	if c.onPage {
		c.add(format, args...)
	}
}

// style is how a shape looks: by its class on a page, and by its colour in a file.
type style struct{ class, colour string }

func (c canvas) line(s style, at Segment) {
	c.add(`<line class=%q x1=%q y1=%q x2=%q y2=%q stroke=%q stroke-width="1.3"/>`,
		s.class, c.x(at.X1), c.y(at.Y1), c.x(at.X2), c.y(at.Y2), s.colour)
}

func (c canvas) text(s style, x, y Position, offset Label, text string) {
	c.add(`<text class=%q x=%q y=%q dx="%d" dy="%d" text-anchor=%q fill=%q>%s</text>`,
		s.class, c.x(x), c.y(y), offset.DX, offset.DY, offset.Anchor, s.colour, xmlText(text))
}
