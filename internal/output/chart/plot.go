package chart

import (
	"fmt"
	"math"
	"slices"

	"guardsmith/internal/output/document"
)

// The usual size of a plot, in pixels.
const plotWidth, plotHeight = 400.0, 240.0

// Plot is a chart of points between two axes.
type Plot struct {
	Title, Caption string
	X, Y           Axis
	Points         []Point
	// Steps is a line through the chart, and Limit a vertical one with a name.
	Steps []Segment
	// Baseline is a second line, in the baseline's colour.
	Baseline []Segment
	Limit    *Tick
	// Key names the points that are labelled by a number, from 1.
	Key []string
}

// Segment is a straight line.
type Segment struct{ X1, Y1, X2, Y2 Position }

// Tick is a named place on an axis.
type Tick struct {
	At    Position
	Label string
}

// Axis maps values to positions.
type Axis struct {
	Title     string
	Ticks     []Tick
	low, high float64
	upward    bool
}

// NewAxis covers low to high with about five round steps.
func NewAxis(title string, low, high float64, upward bool, label func(float64) string) Axis {
	const slack = 1e-9
	rough := (high - low) / 5
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough*(1-slack) {
			step *= factor
			break
		}
	}
	first := math.Floor(low/step + slack)
	last := math.Ceil(high/step - slack)
	a := Axis{Title: title, low: first * step, high: last * step, upward: upward}
	for i := first; i <= last; i++ {
		a.Ticks = append(a.Ticks, Tick{a.At(i * step), label(i * step)})
	}
	return a
}

// CountingAxis has a tick for each number from 1 to n.
func CountingAxis(title string, n int) Axis {
	a := Axis{Title: title, low: 0.75, high: float64(n) + 0.75}
	for i := 1; i <= n; i++ {
		a.Ticks = append(a.Ticks, Tick{a.At(float64(i)), fmt.Sprint(i)})
	}
	return a
}

// At returns the position of a value.
func (a Axis) At(value float64) Position {
	p := Position((value - a.low) / (a.high - a.low))
	if a.upward {
		return 1 - p
	}
	return p
}

// Point is one series in a plot.
type Point struct {
	document.Series
	X, Y Position
	// Description gives the point's figures in words.
	Description string
	// Label is nil where there is no room for it.
	Label *Label
}

// Label is where a point's name goes, in pixels from the point.
type Label struct {
	DX, DY int
	Anchor string
}

// PlaceLabels names as many points as it can without overlap, the seed and the best
// first, and puts those two on top. If one that must be named has no room, all those get numbers.
func (p *Plot) PlaceLabels() {
	slices.SortStableFunc(p.Points, func(a, b Point) int {
		rank := map[document.Role]int{document.Other: 1}
		return rank[a.Role] - rank[b.Role]
	})
	if !p.fitLabels() {
		for i, pt := range p.Points {
			if pt.Role != document.Other {
				p.Key = append(p.Key, pt.Title)
				p.Points[i].Title = fmt.Sprint(len(p.Key))
			}
		}
		p.fitLabels()
	}
	slices.Reverse(p.Points)
}

var labelPlaces = []Label{
	{7, -8, "start"}, {-10, 4, "end"}, {10, 4, "start"}, {0, -10, "middle"}, {0, 20, "middle"}, {-7, -8, "end"},
}

// fitLabels reports whether each baseline and contender found room, in a chart of about
// the usual size. One that did not is labelled all the same.
func (p *Plot) fitLabels() (allFit bool) {
	const line, dot = 13.0, 5.0
	type box struct{ left, top, right, bottom float64 }
	var taken []box
	for _, pt := range p.Points {
		x := float64(pt.X) * plotWidth
		y := float64(pt.Y) * plotHeight
		taken = append(taken, box{x - dot, y - dot, x + dot, y + dot})
	}
	allFit = true
	for i, pt := range p.Points {
		var found *Label
		for _, place := range labelPlaces {
			length := textWidth(pt.Title)
			shareBefore := map[string]float64{"middle": 0.5, "end": 1}[place.Anchor]
			left := float64(pt.X)*plotWidth + float64(place.DX) - length*shareBefore
			bottom := float64(pt.Y)*plotHeight + float64(place.DY)
			b := box{left, bottom - line, left + length, bottom}
			overlaps := func(o box) bool {
				return b.left < o.right && o.left < b.right && b.top < o.bottom && o.top < b.bottom
			}
			inside := b.left >= 0 && b.right <= plotWidth+2*line && b.bottom <= plotHeight
			if inside && !slices.ContainsFunc(taken, overlaps) {
				found, taken = &place, append(taken, b)
				break
			}
		}
		if found == nil && pt.Role != document.Other {
			found, allFit = &labelPlaces[i%len(labelPlaces)], false
		}
		p.Points[i].Label = found
	}
	return allFit
}
