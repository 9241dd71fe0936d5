package chart

import (
	"fmt"
	"html/template"

	"guardsmith/internal/output/document"
)

// Shapes draws the plot for a page, which sets its title, caption and key around it.
func (p *Plot) Shapes() template.HTML { return markup(p.draw) }

// File draws the plot in a file.
func (p *Plot) File() *File {
	const left, top = 60.0, 76.0
	file := &File{
		Title: p.Title, width: max(left+plotWidth+40, textWidth(p.Caption)*0.9), height: top + plotHeight + 52,
	}
	file.text(12, 38, "start", mutedColour, p.Caption)
	p.draw(file.area(left, top, plotWidth, plotHeight))
	for i, name := range p.Key {
		file.text(12, file.height+8, "start", inkColour, fmt.Sprintf("%d. %s", i+1, name))
		file.width = max(file.width, textWidth(name)+48)
		file.height = file.height + 16
	}
	return file
}

func (p *Plot) draw(c canvas) {
	c.addOnPage(`<g aria-hidden="true">`)
	p.drawAxes(c)
	for _, segment := range p.Baseline {
		c.line(style{"step baseline", roleColours[document.Baseline]}, segment)
	}
	for _, segment := range p.Steps {
		c.line(style{"step", roleColours[document.Contender]}, segment)
	}
	c.addOnPage(`</g>`)
	for _, point := range p.Points {
		point.draw(c)
	}
}

func (p *Plot) drawAxes(c canvas) {
	tickText := style{"tick", mutedColour}
	axisText := style{"axis", inkColour}
	for _, tick := range p.Y.Ticks {
		c.line(style{"grid", ruleColour}, Segment{0, tick.At, 1, tick.At})
		c.text(tickText, 0, tick.At, Label{-8, 4, "end"}, tick.Label)
	}
	for _, tick := range p.X.Ticks {
		c.text(tickText, tick.At, 1, Label{0, 20, "middle"}, tick.Label)
	}
	c.text(axisText, 0, 0, Label{-42, -20, "start"}, p.Y.Title)
	c.text(axisText, 0.5, 1, Label{0, 40, "middle"}, p.X.Title)
	if p.Limit != nil {
		c.line(style{"limit", mutedColour}, Segment{p.Limit.At, 0, p.Limit.At, 1})
		c.text(tickText, p.Limit.At, 1, Label{5, -6, "start"}, p.Limit.Label)
	}
}

func (p Point) draw(c canvas) {
	link, radius := "", 7
	if p.Link != "" {
		link = ` href="` + xmlText(p.Link) + `"`
	}
	if p.Role == document.Other {
		radius = 5
	}
	c.addOnPage(`<a class="point %s"%s><title>%s</title>`, p.Role, link, xmlText(p.Description))
	c.add(`<circle cx=%q cy=%q r="%d" fill=%q/>`, c.x(p.X), c.y(p.Y), radius, roleColours[p.Role])
	if p.Label != nil {
		c.text(style{colour: inkColour}, p.X, p.Y, *p.Label, p.Title)
	}
	c.addOnPage(`</a>`)
}
