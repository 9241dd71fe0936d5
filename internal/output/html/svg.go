package html

import (
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"guardsmith/internal/escape"
)

// figuresFolder holds the page's charts as SVG files, for a paper. They use no style
// sheet and no percentages, so that Inkscape and rsvg-convert draw them as a browser does.
const figuresFolder = "figures"

// letterWidth is a generous width of one character of a figure's text, in pixels.
const letterWidth = 7.4

// drawing is an SVG file in the making.
type drawing struct {
	Title         string
	Width, Height float64
	shapes        strings.Builder
}

// The colours of the page's light theme.
const (
	inkColour   = "#161b26"
	mutedColour = "#5b6475"
	ruleColour  = "#e2e5eb"
)

var (
	roleColours = map[role]string{roleBaseline: "#8d97a9", roleContender: "#2457d6", roleOther: "#b9c8ea"}
	heatColours = [shades]string{"#f7f5f3", "#fde5d6", "#fac4a5", "#f39b77", "#c94a2e", "#9e2a1e"}
)

// notInXML are the two characters that XML forbids and package escape lets through.
var notInXML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

func xmlText(text string) string {
	return template.HTMLEscapeString(notInXML.Replace(escape.Line(text)))
}

func (d *drawing) add(format string, args ...any) { fmt.Fprintf(&d.shapes, format+"\n", args...) }

func (d *drawing) text(x, y float64, anchor, colour, text string) {
	d.add(`<text x="%.1f" y="%.1f" text-anchor=%q fill=%q>%s</text>`, x, y, anchor, colour, xmlText(text))
}

func (d *drawing) line(x1, y1, x2, y2 float64, colour string) {
	d.add(`<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" stroke=%q stroke-width="1.3"/>`, x1, y1, x2, y2, colour)
}

func (d *drawing) rect(x, y, width, height float64, colour string) {
	d.add(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill=%q/>`, x, y, width, height, colour)
}

func (d *drawing) file() []byte {
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%.1[1]f" height="%.1[2]f" viewBox="0 0 %.1[1]f %.1[2]f" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>%[3]s</title>
<rect width="%.1[1]f" height="%.1[2]f" fill="#fff"/>
<text x="12" y="20" font-size="13" font-weight="bold">%[3]s</text>
%[4]s</svg>
`, max(d.Width, textWidth(d.Title)*1.15+24), d.Height, xmlText(d.Title), d.shapes.String())
}

func textWidth(text string) float64 {
	return letterWidth * float64(utf8.RuneCountInString(escape.Line(text)))
}

func drawForest(groups []forestGroup) *drawing {
	const track, rowHeight, top = 320.0, 22.0, 32.0
	left := 0.0
	for _, group := range groups {
		for _, bar := range group.Bars {
			left = max(left, textWidth(bar.Title)+32)
		}
	}
	d := &drawing{Title: "Attack success, with 95% intervals", Width: left + track + 150, Height: top}
	x := func(p position) float64 { return left + track*float64(p) }
	for _, group := range groups {
		d.text(12, d.Height+16, "start", mutedColour, group.List)
		d.Height += rowHeight
		for _, bar := range group.Bars {
			y := d.Height + rowHeight/2
			d.text(left-8, y+4, "end", inkColour, bar.Title)
			d.text(x(1)+8, y+4, "start", inkColour, bar.Figure.String())
			d.line(x(0), d.Height, x(0), d.Height+rowHeight, mutedColour)
			if !bar.Figure.Missing {
				d.rect(x(0), y-7, x(bar.At)-x(0), 14, roleColours[bar.Role])
				d.line(x(bar.Low), y, x(bar.High), y, inkColour)
				d.line(x(bar.Low), y-4, x(bar.Low), y+4, inkColour)
				d.line(x(bar.High), y-4, x(bar.High), y+4, inkColour)
			}
			d.Height += rowHeight
		}
	}
	d.line(x(0), d.Height+4, x(1), d.Height+4, mutedColour)
	for i, label := range []string{"0%", "25%", "50%", "75%", "100%"} {
		d.text(x(position(i)/4), d.Height+20, "middle", mutedColour, label)
	}
	d.Height += 30
	return d
}

func drawHeatMap(h heatMap) *drawing {
	const lineHeight, top = 15.0, 56.0
	left, width, lines := 0.0, 0.0, 2
	for _, row := range h.Rows {
		left = max(left, textWidth(row.Name)+20)
		for _, cell := range row.Cells {
			lines = max(lines, len(cell.Notes)+2)
			for _, text := range append([]string{cell.Column, cell.ASR, cell.Count}, cell.Notes...) {
				width = max(width, textWidth(text)+8)
			}
		}
	}
	height := lineHeight*float64(lines) + 10
	d := &drawing{Title: h.Title, Width: left + width*float64(len(h.Columns)) + 12, Height: top + height*float64(len(h.Rows)) + 12}
	for c, column := range h.Columns {
		d.text(left+width*(float64(c)+0.5), top-8, "middle", mutedColour, column)
	}
	for r, row := range h.Rows {
		y := top + height*float64(r)
		d.text(left-8, y+height/2+4, "end", inkColour, row.Name)
		for c, cell := range row.Cells {
			x, colour := left+width*float64(c), inkColour
			if level, err := strconv.Atoi(cell.Shade); err == nil {
				d.rect(x+1, y+1, width-2, height-2, heatColours[level])
				if level >= shades-2 {
					colour = "#fff"
				}
			}
			for i, text := range append([]string{cell.ASR, cell.Count}, cell.Notes...) {
				d.text(x+width/2, y+2+lineHeight*float64(i+1), "middle", colour, text)
			}
		}
	}
	return d
}

func drawPlot(p *plot) *drawing {
	const left, top = 60.0, 76.0
	d := &drawing{Title: p.Title, Width: max(left+plotWidth+40, textWidth(p.Caption)*0.9), Height: top + plotHeight + 52}
	x := func(at position) float64 { return left + plotWidth*float64(at) }
	y := func(at position) float64 { return top + plotHeight*float64(at) }
	d.text(12, 38, "start", mutedColour, p.Caption)
	d.text(12, top-16, "start", inkColour, p.Y.Title)
	d.text(x(0.5), y(1)+40, "middle", inkColour, p.X.Title)
	for _, tick := range p.Y.Ticks {
		d.line(x(0), y(tick.At), x(1), y(tick.At), ruleColour)
		d.text(left-8, y(tick.At)+4, "end", mutedColour, tick.Label)
	}
	for _, tick := range p.X.Ticks {
		d.text(x(tick.At), y(1)+20, "middle", mutedColour, tick.Label)
	}
	if p.Limit != nil {
		d.line(x(p.Limit.At), y(0), x(p.Limit.At), y(1), mutedColour)
		d.text(x(p.Limit.At)+5, y(1)-6, "start", mutedColour, p.Limit.Label)
	}
	for _, step := range p.Baseline {
		d.line(x(step.X1), y(step.Y1), x(step.X2), y(step.Y2), roleColours[roleBaseline])
	}
	for _, step := range p.Steps {
		d.line(x(step.X1), y(step.Y1), x(step.X2), y(step.Y2), roleColours[roleContender])
	}
	for _, pt := range p.Points {
		d.add(`<circle cx="%.1f" cy="%.1f" r="5" fill=%q/>`, x(pt.X), y(pt.Y), roleColours[pt.Role])
		if pt.Label != nil {
			d.text(x(pt.X)+float64(pt.Label.DX), y(pt.Y)+float64(pt.Label.DY), pt.Label.Anchor, inkColour, pt.Title)
		}
	}
	for i, name := range p.Key {
		d.text(12, d.Height+8, "start", inkColour, fmt.Sprintf("%d. %s", i+1, name))
		d.Width, d.Height = max(d.Width, textWidth(name)+48), d.Height+16
	}
	return d
}

// drawings returns the page's charts by the names of their files.
func (p *page) drawings() map[string]*drawing {
	all := map[string]*drawing{}
	if len(p.Answer.Forest) > 0 {
		all["attack-success.svg"] = drawForest(p.Answer.Forest)
	}
	if p.Answer.Grid != nil {
		all["grid.svg"] = drawHeatMap(*p.Answer.Grid)
	}
	if len(p.Failures.Families) > 0 {
		all["families.svg"] = drawHeatMap(p.Failures.heatMap())
	}
	for _, attack := range p.Attacks {
		all["tries-"+attack.Stage+".svg"] = drawPlot(attack.Curve)
	}
	if p.Tradeoff != nil {
		all["safety-utility.svg"] = drawPlot(p.Tradeoff)
	}
	if p.Search != nil && p.Search.Progress != nil {
		all["progress.svg"] = drawPlot(p.Search.Progress)
	}
	return all
}

func (p *page) writeFigures(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, figuresFolder), 0o755); err != nil {
		return fmt.Errorf("make the figures' folder: %w", err)
	}
	for name, d := range p.drawings() {
		if p.Simulated {
			d.Title += " (simulated)"
		}
		if p.Unfinished {
			d.Title += " (unfinished)"
		}
		if err := replaceFile(filepath.Join(dir, figuresFolder, name), d.file()); err != nil {
			return err
		}
	}
	return nil
}
