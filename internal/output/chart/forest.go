package chart

import (
	"html/template"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

// Forest holds attack success with its interval, list by list.
type Forest []ForestGroup

// ForestGroup holds the bars of one list.
type ForestGroup struct {
	List string
	Bars []Bar
}

// Bar is one series' attack success.
type Bar struct {
	document.Series
	Figure        figure.Cell
	Low, At, High Position
	// Bound is the ASR's upper bound, or 0 where that is the ASR. Decided says that there is an ASR to draw.
	Bound   Position
	Decided bool
}

// Title names the chart.
func (Forest) Title() string { return "Attack success, with 95% intervals" }

// Shapes draws the bar for a page, which sets its name and figure around it.
func (b Bar) Shapes() template.HTML { return markup(b.draw) }

func (b Bar) draw(c canvas) {
	fill := func(class string, to Position, opacity float64) {
		c.add(`<rect class=%q x=%q y=%q width=%q height=%q rx="3" fill=%q opacity="%g"/>`,
			class, c.x(0), c.y(0.15), c.length(0, c.width, to), c.length(0, c.height, 0.7), roleColours[b.Role],
			opacity)
	}
	if b.Bound > 0 {
		fill("bar bound", b.Bound, 0.25)
	}
	if b.Decided {
		fill("bar", b.At, 0.75)
		ink := style{colour: inkColour}
		c.line(ink, Segment{b.Low, 0.5, b.High, 0.5})
		c.line(ink, Segment{b.Low, 0.34, b.Low, 0.66})
		c.line(ink, Segment{b.High, 0.34, b.High, 0.66})
	}
}

// File lays the bars out in a file.
func (f Forest) File() *File {
	const track, rowHeight, top = 320.0, 22.0, 32.0
	left, right := 0.0, 0.0
	for _, group := range f {
		for _, bar := range group.Bars {
			left = max(left, textWidth(bar.Title)+32)
			right = max(right, textWidth(bar.Figure.String())+16)
		}
	}
	file := &File{Title: f.Title(), width: left + track + right, height: top}
	ink := style{colour: inkColour}
	muted := style{colour: mutedColour}
	for _, group := range f {
		file.text(12, file.height+16, "start", mutedColour, group.List)
		file.height += rowHeight
		for _, bar := range group.Bars {
			row := file.area(left, file.height, track, rowHeight)
			row.text(ink, 0, 0.5, Label{-8, 4, "end"}, bar.Title)
			row.text(ink, 1, 0.5, Label{8, 4, "start"}, bar.Figure.String())
			row.line(muted, Segment{0, 0, 0, 1})
			bar.draw(row)
			file.height += rowHeight
		}
	}
	scale := file.area(left, file.height+4, track, 0)
	scale.line(muted, Segment{0, 0, 1, 0})
	for i, label := range []string{"0%", "25%", "50%", "75%", "100%"} {
		scale.text(muted, Position(i)/4, 0, Label{0, 16, "middle"}, label)
	}
	file.height += 30
	return file
}
