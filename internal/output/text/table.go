package text

import (
	"regexp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	lipglosstable "charm.land/lipgloss/v2/table"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

const (
	gap = "  "
	// widestCell is where a cell's text wraps. Two such columns fit a page.
	widestCell = 40
	// narrowCell holds a figure with its interval.
	narrowCell = 20
)

// table is a document.Table as text. In a terminal
// nothing is cut: a long cell wraps, and columns that do not fit continue below.
type table struct {
	// label names the table in LaTeX.
	caption, label string
	// above holds an optional first line of the header.
	above  []string
	header []string
	rows   [][]string
	// words is how many columns after the first hold words, which align left.
	words int
}

// Unmeasured stands in a table for a figure that was not measured.
const Unmeasured = "-"

func tableOf(source document.Table) table {
	t := table{caption: source.Caption, words: source.Words}
	for _, column := range source.Columns {
		t.above = append(t.above, column.Above)
		t.header = append(t.header, column.Name)
	}
	if strings.Join(t.above, "") == "" {
		t.above = nil
	}
	for _, group := range source.Groups() {
		if group[0].Group != "" {
			t.rows = append(t.rows, []string{group[0].Group})
		}
		for _, row := range group {
			texts := []string{row.Name}
			for _, cell := range row.Cells {
				texts = append(texts, cellText(cell))
			}
			t.rows = append(t.rows, texts)
		}
	}
	return t
}

// cellText puts a star before a difference that is more than noise.
func cellText(c document.Cell) string {
	switch {
	case c.Value == figure.NotMeasured:
		return Unmeasured
	case c.Tone == document.Good || c.Tone == document.Bad:
		return "* " + c.String()
	default:
		return c.String()
	}
}

// filled gives a short row its empty cells.
func (t table) filled(row []string) []string {
	return slices.Concat(row, make([]string, len(t.header)-len(row)))
}

// wrapped returns the header and the rows with their long cells wrapped, and each column's width.
// The columns between the first and the last wrap at innerWidth.
func (t table) wrapped(innerWidth int) (rows [][]string, widths []int) {
	rows = make([][]string, 1+len(t.rows))
	widths = make([]int, len(t.header))
	for r, row := range slices.Concat([][]string{t.header}, t.rows) {
		for c, cell := range t.filled(row) {
			width := widestCell
			if c > 0 && c < len(t.header)-1 {
				width = innerWidth
			}
			lines := wrap(cell, width)
			if r == 0 && t.above != nil {
				lines = append(wrap(t.above[c], width), lines...)
			}
			rows[r] = append(rows[r], strings.Join(lines, "\n"))
			widths[c] = max(widths[c], lipgloss.Width(rows[r][c]))
		}
	}
	return rows, widths
}

func (t table) terminal(p painter) string {
	rows, widths := t.wrapped(widestCell)
	// A few wrapped cells read better than a table that continues below.
	narrow, narrowWidths := t.wrapped(narrowCell)
	if len(panels(widths, len(gap), pageWidth)) > 1 && len(panels(narrowWidths, len(gap), pageWidth)) == 1 {
		rows, widths = narrow, narrowWidths
	}
	// The library cuts its own header to one line, so ours is an ordinary row over a rule.
	var rule []string
	for _, width := range widths {
		rule = append(rule, p.paint(document.Faint, strings.Repeat("─", width)))
	}
	rows = slices.Insert(rows, 1, rule)

	var parts []string
	for _, columns := range panels(widths, len(gap), pageWidth) {
		parts = append(parts, t.panel(rows, columns))
	}
	return trailingSpace.ReplaceAllString(strings.Join(parts, "\n\n"), "")
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// panel lays out some of the columns.
func (t table) panel(rows [][]string, columns []int) string {
	layout := lipglosstable.New().
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(_, c int) lipgloss.Style {
			style := lipgloss.NewStyle().PaddingRight(len(gap))
			if columns[c] > t.words {
				return style.Align(lipgloss.Right)
			}
			return style
		})
	for _, row := range rows {
		var cells []string
		for _, c := range columns {
			cells = append(cells, row[c])
		}
		layout.Row(cells...)
	}
	return layout.String()
}

// panels groups the columns so that each group fits a page, led by the first column.
func panels(widths []int, gap, pageWidth int) [][]int {
	groups, used := [][]int{{0}}, widths[0]
	for c := 1; c < len(widths); c++ {
		if used+gap+widths[c] > pageWidth && len(groups[len(groups)-1]) > 1 {
			groups, used = append(groups, []int{0}), widths[0]
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
		used += gap + widths[c]
	}
	return groups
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
