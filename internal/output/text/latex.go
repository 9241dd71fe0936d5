package text

import (
	"regexp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"guardsmith/internal/escape"
)

// latexPreamble lets the output be \input into any document, with booktabs or without.
const latexPreamble = `% Tables from Guardsmith. They need no package, and look better with booktabs.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}`

// latexWidth is about how many characters of small type fit the text of an article.
const latexWidth = 80

const latexHeadingWidth = 18

func (h heading) latex() string   { return "% " + escape.Line(h.text) }
func (t paragraph) latex() string { return `\noindent{\footnotesize ` + escape.LaTeX(t.Text) + `\par}` }

// Facts are comments, since they hold local paths and no paper prints them.
func (f facts) latex() string {
	var lines []string
	for _, item := range f {
		lines = append(lines, "% "+item.Name+": "+escape.Line(item.Value))
	}
	return strings.Join(lines, "\n")
}

// latexCells returns the lines of each cell, the header's first, and the columns of each
// panel. With stacked, an interval goes under its figure and a long heading wraps.
func (t table) latexCells(stacked bool) (rows [][][]string, groups [][]int) {
	widths := make([]int, len(t.header))
	for r, row := range slices.Concat([][]string{t.header}, t.rows) {
		var cells [][]string
		for c, cell := range t.filled(row) {
			lines := []string{cell}
			value, interval, found := strings.Cut(cell, " (")
			if stacked && found {
				lines = []string{value, "(" + interval}
			} else if stacked && (r == 0 || c == 0) {
				lines = wrap(cell, latexHeadingWidth)
			}
			if r == 0 && t.above != nil {
				lines = append([]string{t.above[c]}, lines...)
			}
			cells = append(cells, lines)
			widths[c] = max(widths[c], lipgloss.Width(strings.Join(lines, "\n")))
		}
		rows = append(rows, cells)
	}
	return rows, panels(widths, latexWidth)
}

func (t table) latex() string {
	rows, groups := t.latexCells(false)
	if len(groups) > 1 {
		rows, groups = t.latexCells(true)
	}
	lines := []string{`\begin{table}[!htbp]`, `\centering\footnotesize`, `\caption{` + escape.LaTeX(t.caption) + `}`}
	for _, columns := range groups {
		alignment := ""
		for _, c := range columns {
			if c <= t.words {
				alignment += "l"
			} else {
				alignment += "r"
			}
		}
		lines = append(lines, `\smallskip`, `\begin{tabular}{`+alignment+`}`, `\toprule`, latexRow(rows[0], columns),
			`\midrule`)
		for _, row := range rows[1:] {
			lines = append(lines, latexRow(row, columns))
		}
		lines = append(lines, `\bottomrule`, `\end{tabular}\par`)
	}
	return strings.Join(append(lines, `\end{table}`), "\n")
}

var minusSign = regexp.MustCompile(`(^|[ (])-(\d)`)

// latexRow writes a line of the table for each line of the row's tallest cell.
func latexRow(row [][]string, columns []int) string {
	var lines []string
	for i := 0; slices.ContainsFunc(columns, func(c int) bool { return i < len(row[c]) }); i++ {
		cells := make([]string, len(columns))
		for at, c := range columns {
			if i < len(row[c]) {
				cells[at] = minusSign.ReplaceAllString(escape.LaTeX(row[c][i]), `${1}$$-$$${2}`)
			}
		}
		lines = append(lines, strings.Join(cells, " & ")+` \\`)
	}
	return strings.Join(lines, "\n")
}
