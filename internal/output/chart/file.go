package chart

import (
	"fmt"
	"strings"
)

// File is a chart as an SVG file, for a paper. It uses no style sheet and no percentages.
type File struct {
	Title         string
	width, height float64
	shapes        strings.Builder
}

// area returns a part of the file to draw in.
func (f *File) area(left, top, width, height float64) canvas {
	return canvas{shapes: &f.shapes, left: left, top: top, width: width, height: height}
}

func (f *File) text(x, y float64, anchor, colour, text string) {
	f.area(x, y, 0, 0).text(style{colour: colour}, 0, 0, Label{Anchor: anchor}, text)
}

// AddNote writes a sentence under the chart, so that it goes wherever the file does.
func (f *File) AddNote(note string) {
	const lineHeight = 15
	line := ""
	write := func() {
		f.text(12, f.height+lineHeight/2, "start", mutedColour, line)
		f.height += lineHeight
	}
	for _, word := range strings.Fields(note) {
		if line != "" && textWidth(line+" "+word) > f.width-24 {
			write()
			line = ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	write()
}

const fileLayout = `<svg xmlns="http://www.w3.org/2000/svg" width="%.1[1]f" height="%.1[2]f"
viewBox="0 0 %.1[1]f %.1[2]f" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>%[3]s</title>
<rect width="%.1[1]f" height="%.1[2]f" fill="#fff"/>
<text x="12" y="20" font-size="13" font-weight="bold">%[3]s</text>
%[4]s</svg>
`

// Bytes returns the file's content.
func (f *File) Bytes() []byte {
	width := max(f.width, textWidth(f.Title)*1.15+24)
	return fmt.Appendf(nil, fileLayout, width, f.height, xmlText(f.Title), f.shapes.String())
}
