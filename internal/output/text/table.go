package text

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"guardsmith/internal/output/escape"
)

const (
	gap = "  "
	// widestCell is where a cell's text wraps. Two such columns fit a page.
	widestCell = 40
)

// table has a name in its first column and figures in the others. In a terminal
// nothing is cut: a long cell wraps, and columns that do not fit continue below.
type table struct {
	// above holds an optional first line of the header.
	above  []string
	header []string
	rows   [][]string
	// words is how many columns after the first hold words, which align left.
	words int
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// filled gives a short row its empty cells.
func (t table) filled(row []string) []string {
	return slices.Concat(row, make([]string, len(t.header)-len(row)))
}

func (t table) terminal(p painter) string {
	// grid holds the lines of each cell of each row, the header first.
	grid := make([][][]string, 1+len(t.rows))
	widths := make([]int, len(t.header))
	for r, row := range slices.Concat([][]string{t.header}, t.rows) {
		for c, cell := range t.filled(row) {
			lines := wrap(cell, widestCell)
			if r == 0 && t.above != nil {
				lines = append(wrap(t.above[c], widestCell), lines...)
			}
			grid[r] = append(grid[r], lines)
			widths[c] = max(widths[c], lipgloss.Width(strings.Join(lines, "\n")))
		}
	}
	var parts []string
	for _, columns := range panels(widths) {
		var lines []string
		for r, row := range grid {
			lines = append(lines, t.layOut(row, columns, widths)...)
			if r == 0 {
				rule := make([][]string, len(widths))
				for c, width := range widths {
					rule[c] = []string{strings.Repeat("─", width)}
				}
				lines = append(lines, p.paint(faint, t.layOut(rule, columns, widths)[0]))
			}
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	return strings.Join(parts, "\n\n")
}

// panels groups the columns so that each group fits a page, led by the first column.
func panels(widths []int) [][]int {
	groups, used := [][]int{{0}}, widths[0]
	for c := 1; c < len(widths); c++ {
		if used+len(gap)+widths[c] > pageWidth {
			groups, used = append(groups, []int{0}), widths[0]
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
		used += len(gap) + widths[c]
	}
	return groups
}

func (t table) layOut(row [][]string, columns, widths []int) []string {
	height := 0
	for _, c := range columns {
		height = max(height, len(row[c]))
	}
	lines := make([]string, height)
	for l := range lines {
		for _, c := range columns {
			var text string
			if l < len(row[c]) {
				text = row[c][l]
			}
			padding := strings.Repeat(" ", widths[c]-lipgloss.Width(text))
			if c <= t.words {
				lines[l] += text + padding + gap
			} else {
				lines[l] += padding + text + gap
			}
		}
		lines[l] = strings.TrimRight(lines[l], " ")
	}
	return lines
}

func (t table) markdown() string {
	header, rule := slices.Clone(t.header), "|"
	for c := range header {
		if t.above != nil {
			header[c] = t.above[c] + " " + header[c]
		}
		if c <= t.words {
			rule += "---|"
		} else {
			rule += "--:|"
		}
	}
	lines := []string{markdownRow(header), rule}
	for _, row := range t.rows {
		lines = append(lines, markdownRow(t.filled(row)))
	}
	return strings.Join(lines, "\n")
}

func markdownRow(cells []string) string {
	line := "|"
	for _, cell := range cells {
		// In a cell no sign can open a list, so figures need no backslash before theirs.
		text := escape.Markdown(cell)
		if strings.HasPrefix(text, `\-`) || strings.HasPrefix(text, `\+`) {
			text = text[1:]
		}
		line += " " + text + " |"
	}
	return line
}
