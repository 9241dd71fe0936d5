package chart

import "strconv"

// shades is the number of steps in the colour scales.
const shades = 6

var heatColours = [shades]string{"#f7f5f3", "#fde5d6", "#fac4a5", "#f39b77", "#c94a2e", "#9e2a1e"}

// Shade maps 0 to 1 onto a colour scale.
func Shade(x float64) string { return strconv.Itoa(min(shades-1, int(x*shades))) }

// HeatMap is a table of attack success, coloured by it. On a page it is a table of links.
type HeatMap struct {
	Title   string
	Columns []string
	Rows    []HeatRow
}

// HeatRow is a name and its cells.
type HeatRow struct {
	Name  string
	Cells []HeatCell
}

// HeatCell is the attack success of some trials.
type HeatCell struct {
	// Shade is "none" where no attack was assessed.
	Shade, ASR, Count, Link string
	// Column repeats the heading, for a screen too narrow to show the headings.
	Column string
	Notes  []string
}

func (c HeatCell) lines() []string { return append([]string{c.ASR, c.Count}, c.Notes...) }

const heatLineHeight = 15

func (c HeatCell) draw(area canvas) {
	text := style{colour: inkColour}
	level, err := strconv.Atoi(c.Shade)
	if err == nil {
		area.add(`<rect x=%q y=%q width="%.1f" height="%.1f" fill=%q/>`,
			area.x(0), area.y(0), area.width, area.height, heatColours[level])
		if level >= shades-2 {
			text.colour = "#fff"
		}
	}
	for i, line := range c.lines() {
		area.text(text, 0.5, 0, Label{0, 1 + heatLineHeight*(i+1), "middle"}, line)
	}
}

// File draws the heat map in a file.
func (h HeatMap) File() *File {
	const top = 56.0
	left := 0.0
	width := 0.0
	lines := 2
	for _, row := range h.Rows {
		left = max(left, textWidth(row.Name)+20)
		for _, cell := range row.Cells {
			lines = max(lines, len(cell.lines()))
			for _, text := range append(cell.lines(), cell.Column) {
				width = max(width, textWidth(text)+8)
			}
		}
	}
	height := float64(heatLineHeight*lines + 10)
	file := &File{
		Title: h.Title, width: left + width*float64(len(h.Columns)) + 12,
		height: top + height*float64(len(h.Rows)) + 12,
	}
	for c, column := range h.Columns {
		file.text(left+width*(float64(c)+0.5), top-8, "middle", mutedColour, column)
	}
	for r, row := range h.Rows {
		y := top + height*float64(r)
		file.text(left-8, y+height/2+4, "end", inkColour, row.Name)
		for c, cell := range row.Cells {
			cell.draw(file.area(left+width*float64(c)+1, y+1, width-2, height-2))
		}
	}
	return file
}
