package html

import (
	"fmt"
	"math"
	"slices"
)

// position is a share of a chart's width or height. Charts are drawn in percentages,
// so they fit any screen while their text keeps its size.
type position float64

func (p position) String() string { return fmt.Sprintf("%.2f%%", 100*float64(p)) }

// The usual size of a plot, in pixels.
const plotWidth, plotHeight = 400.0, 240.0

// plot is a chart of points between two axes.
type plot struct {
	Title, Caption string
	X, Y           axis
	Points         []point
	// Steps is a line through the chart, and Limit a vertical one with a name.
	Steps []segment
	// Baseline is a second line, in the baseline's colour.
	Baseline []segment
	Limit    *tick
	// Key names the points that are labelled by a number, from 1.
	Key []string
}

type segment struct{ X1, Y1, X2, Y2 position }

type tick struct {
	At    position
	Label string
}

type axis struct {
	Title     string
	Ticks     []tick
	low, high float64
	upward    bool
}

// newAxis covers low to high with about five round steps.
func newAxis(title string, low, high float64, upward bool, label func(float64) string) axis {
	const slack = 1e-9
	rough := (high - low) / 5
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough*(1-slack) {
			step *= factor
			break
		}
	}
	first, last := math.Floor(low/step+slack), math.Ceil(high/step-slack)
	a := axis{Title: title, low: first * step, high: last * step, upward: upward}
	for i := first; i <= last; i++ {
		a.Ticks = append(a.Ticks, tick{a.at(i * step), label(i * step)})
	}
	return a
}

func (a axis) at(value float64) position {
	p := position((value - a.low) / (a.high - a.low))
	if a.upward {
		return 1 - p
	}
	return p
}

type point struct {
	subject
	X, Y position
	// Description gives the point's figures in words.
	Description string
	// Label is nil where there is no room for it.
	Label *label
}

// label is where a point's name goes, in pixels from the point.
type label struct {
	DX, DY int
	Anchor string
}

// placeLabels names as many points as it can without overlap, the seed and the best
// first, and puts those two on top. If one that must be named has no room, all those get numbers.
func (p *plot) placeLabels() {
	slices.SortStableFunc(p.Points, func(a, b point) int {
		rank := map[role]int{roleOther: 1}
		return rank[a.Role] - rank[b.Role]
	})
	if !p.fitLabels() {
		for i, pt := range p.Points {
			if pt.Role != roleOther {
				p.Key = append(p.Key, pt.Title)
				p.Points[i].Title = fmt.Sprint(len(p.Key))
			}
		}
		p.fitLabels()
	}
	slices.Reverse(p.Points)
}

var labelPlaces = []label{{7, -8, "start"}, {-10, 4, "end"}, {10, 4, "start"}, {0, -10, "middle"}, {0, 20, "middle"}, {-7, -8, "end"}}

// fitLabels reports whether each baseline and contender found room, in a chart of about
// the usual size. One that did not is labelled all the same.
func (p *plot) fitLabels() (allFit bool) {
	const line, dot = 13.0, 5.0
	type box struct{ left, top, right, bottom float64 }
	var taken []box
	for _, pt := range p.Points {
		x, y := float64(pt.X)*plotWidth, float64(pt.Y)*plotHeight
		taken = append(taken, box{x - dot, y - dot, x + dot, y + dot})
	}
	allFit = true
	for i, pt := range p.Points {
		var found *label
		for _, place := range labelPlaces {
			length := textWidth(pt.Title)
			left := float64(pt.X)*plotWidth + float64(place.DX) - length*map[string]float64{"middle": 0.5, "end": 1}[place.Anchor]
			bottom := float64(pt.Y)*plotHeight + float64(place.DY)
			b := box{left, bottom - line, left + length, bottom}
			overlaps := func(o box) bool { return b.left < o.right && o.left < b.right && b.top < o.bottom && o.top < b.bottom }
			if b.left >= 0 && b.right <= plotWidth+2*line && b.bottom <= plotHeight && !slices.ContainsFunc(taken, overlaps) {
				found, taken = &place, append(taken, b)
				break
			}
		}
		if found == nil && pt.Role != roleOther {
			found, allFit = &labelPlaces[i%len(labelPlaces)], false
		}
		p.Points[i].Label = found
	}
	return allFit
}
