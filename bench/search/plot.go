package main

import (
	"bytes"
	"fmt"
)

// The plot's layout in pixels, and the ends of its axes.
const (
	columns                 = 3
	panelWidth, panelHeight = 250, 170
	gapX, gapY              = 55, 65
	headerHeight            = 75
	maxTokens, maxASR       = 350e6, 0.32
)

// strokes differ in dashes too, so that the plot reads without colour.
var strokes = []string{
	`stroke="#222"`, `stroke="#0072b2" stroke-width="3"`, `stroke="#888" stroke-dasharray="2 3"`,
	`stroke="#d55e00" stroke-dasharray="6 3"`,
}

// plot draws one panel for each landscape with gains.
func (r *report) plot() []byte {
	var panels bytes.Buffer
	count := 0
	for _, l := range r.Landscapes {
		if l.HasGains {
			fmt.Fprintf(&panels, `<g transform="translate(%d %d)">`+"\n", gapX+count%columns*(panelWidth+gapX),
				headerHeight+count/columns*(panelHeight+gapY))
			l.drawPanel(&panels)
			panels.WriteString("</g>\n")
			count++
		}
	}
	width := columns*(panelWidth+gapX) + 20
	height := headerHeight + (count+columns-1)/columns*(panelHeight+gapY) - 20
	var svg bytes.Buffer
	fmt.Fprintf(
		&svg,
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" `+
			`font-size="11" stroke-width="1.8">`+"\n",
		width,
		height,
	)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="#fff"/>`+"\n", width, height)
	fmt.Fprintf(
		&svg,
		`<text x="%d" y="20" font-size="15">True ASR of the returned guard, by tokens spent (simulated; `+
			`means of %d seeds)</text>`+"\n",
		gapX,
		r.Seeds,
	)
	for i, m := range r.Landscapes[0].Methods {
		x := gapX + 126*i
		fmt.Fprintf(&svg, `<path d="M%d 39h34" %s/><text x="%d" y="43">%s</text>`+"\n", x, strokes[i%len(strokes)], x+38,
			m.Name)
	}
	svg.Write(panels.Bytes())
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (l landscapeReport) drawPanel(svg *bytes.Buffer) {
	x := func(tokens float64) float64 { return panelWidth * tokens / maxTokens }
	y := func(asr float64) float64 { return panelHeight * (1 - asr/maxASR) }
	title := l.Name
	if !l.Fitted {
		title += " (invented)"
	}
	fmt.Fprintf(svg, `<text y="-6" font-weight="bold">%s</text>`+"\n", title)
	for tick := range 4 {
		asr, tokens := 0.1*float64(tick), 100e6*float64(tick)
		fmt.Fprintf(svg, `<path d="M0 %.1fH%dM%.1f 0V%d" stroke="#ddd" stroke-width="1"/>`,
			y(asr), panelWidth, x(tokens), panelHeight)
		fmt.Fprintf(svg, `<text x="-6" y="%.1f" text-anchor="end">%.1f</text>`, y(asr)+4, asr)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d" text-anchor="middle">%.0fM</text>`+"\n", x(tokens), panelHeight+16,
			tokens/1e6)
	}
	for i, m := range l.Methods {
		fmt.Fprintf(svg, `<polyline fill="none" %s points="`, strokes[i%len(strokes)])
		for _, p := range m.Curve {
			if p.Tokens > maxTokens {
				p = m.Curve.at(maxTokens)
			}
			fmt.Fprintf(svg, "%.1f,%.1f ", x(p.Tokens), y(p.ASR))
		}
		svg.WriteString("\"/>\n")
	}
}
