package present

import (
	"fmt"
	"math"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/search"
)

// The size of a node's box and of its place in the tree, in pixels.
const (
	nodeWidth, nodeHeight = 48, 38
	slotWidth, slotHeight = 60, 70
	treeMargin            = 18
)

type tree struct {
	Width, Height int
	Nodes         []treeNode
	Edges         []treeEdge
	// Lowest and Highest are the scores at the ends of the colour scale.
	Lowest, Highest string
}

type treeNode struct {
	document.Series
	// X and Y are the centre of the box.
	X, Y int
	// Shade is "none" for a node without a score.
	Shade, ASR, Description string
	Full, BelowFloor        bool
}

type treeEdge struct {
	Path string
	// Winning marks the way from the seed to the best node.
	Winning bool
}

// longestListMetrics returns a node's figures on the longest list that it was measured on.
func longestListMetrics(node search.Node) (m metrics.Metrics, list string) {
	switch {
	case node.Full != nil:
		return *node.Full, fullList
	case node.Cheap != nil:
		return *node.Cheap, cheapList
	default:
		return m, ""
	}
}

func (s *searchData) tree() tree {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, node := range s.run.Nodes {
		m, _ := longestListMetrics(node)
		if m.Score != nil {
			lowest = min(lowest, *m.Score)
			highest = max(highest, *m.Score)
		}
	}
	var t tree
	if lowest <= highest {
		t.Lowest = figure.Mean.Digits(lowest)
		t.Highest = figure.Mean.Digits(highest)
	}
	winning := map[string]bool{}
	for _, node := range s.lineage() {
		winning[node.ID] = true
	}
	slots := layOut(s.run.Nodes)
	centre := func(id string) (x, y int) {
		x = treeMargin + nodeWidth/2 + int(slots[id].column*slotWidth)
		y = treeMargin + nodeHeight/2 + slots[id].depth*slotHeight
		return x, y
	}
	for _, node := range s.run.Nodes {
		drawn := treeNode{
			Series: s.series(node.ID), Shade: "none", ASR: "–", Full: node.Full != nil, BelowFloor: belowFloor(node),
		}
		drawn.X, drawn.Y = centre(node.ID)
		drawn.Description = drawn.Title + ": " + figure.NotMeasured
		m, list := longestListMetrics(node)
		if m.Score != nil && m.WorstCaseASR != nil {
			drawn.Shade = chart.Shade((*m.Score - lowest) / max(highest-lowest, 1e-9))
			drawn.ASR = shortASR(m)
			drawn.Description = fmt.Sprintf("%s: score %.3f, ASR %s, %d unassessed, on %s",
				drawn.Title, *m.Score, figure.ASRText(m.ASR, m.WorstCaseASR), m.Unassessed, list)
		}
		t.Nodes = append(t.Nodes, drawn)
		t.Width = max(t.Width, drawn.X+nodeWidth/2+treeMargin)
		t.Height = max(t.Height, drawn.Y+nodeHeight/2+treeMargin)
		if node.Parent != "" {
			x, y := centre(node.Parent)
			middle := (y + drawn.Y) / 2
			path := fmt.Sprintf("M%d %dV%dH%dV%d", x, y+nodeHeight/2, middle, drawn.X, drawn.Y-nodeHeight/2)
			t.Edges = append(t.Edges, treeEdge{path, winning[node.ID]})
		}
	}
	return t
}

// slot is a node's place in the tree, from the top left.
type slot struct {
	column float64
	depth  int
}

// layOut centres each parent over its children, and packs subtrees as close as
// their outlines allow.
func layOut(nodes []search.Node) map[string]slot {
	children := map[string][]string{}
	for _, node := range nodes[1:] {
		children[node.Parent] = append(children[node.Parent], node.ID)
	}
	// An outline is a subtree's leftmost and rightmost column at each depth, from its root.
	type extent struct{ left, right float64 }
	offsets := map[string]float64{}
	var outline func(id string) []extent
	outline = func(id string) []extent {
		var below []extent
		var last float64
		for _, child := range children[id] {
			own := outline(child)
			last = 0
			for depth := range min(len(own), len(below)) {
				last = max(last, below[depth].right+1-own[depth].left)
			}
			for depth, e := range own {
				if depth == len(below) {
					below = append(below, extent{left: e.left + last})
				}
				below[depth].right = e.right + last
			}
			offsets[child] = last
		}
		for _, child := range children[id] {
			offsets[child] -= last / 2
		}
		whole := []extent{{}}
		for _, e := range below {
			whole = append(whole, extent{e.left - last/2, e.right - last/2})
		}
		return whole
	}
	var root slot
	for _, e := range outline(nodes[0].ID) {
		root.column = max(root.column, -e.left)
	}
	slots := map[string]slot{nodes[0].ID: root}
	for _, node := range nodes[1:] {
		parent := slots[node.Parent]
		slots[node.ID] = slot{parent.column + offsets[node.ID], parent.depth + 1}
	}
	return slots
}
