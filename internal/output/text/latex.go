package text

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"guardsmith/internal/escape"
)

// latexPreamble lets the output be \input into any document, with booktabs or without.
const latexPreamble = `% Tables from Guardsmith. They need no package, and look better with booktabs.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}`

// Widths in points, in \footnotesize of a 10-point article.
const (
	// latexColumn is a column of a two-column page, and latexPage the text of a page with one.
	latexColumn, latexPage = 215, 345
	// latexGap is twice the \tabcolsep that the tables set.
	latexGap = 6
)

// latexNameWidth and latexHeadingWidth are where a row's name and a heading wrap, in characters.
const latexNameWidth, latexHeadingWidth = 18, 13

// latexNarrowName is where a row's name wraps if that keeps a table in one piece.
const latexNarrowName = 11

// typesetWidth is a little more than the width of a line, in points.
func typesetWidth(line string) int {
	var width float64
	for _, r := range line {
		switch {
		case strings.ContainsRune(" .,:;()iljft", r):
			width += 3.3
		case r > unicode.MaxLatin1 && r != '–':
			width += 36 // It is spelled out.
		case unicode.IsUpper(r) || strings.ContainsRune("%+&#mw", r):
			width += 7.2
		default:
			width += 4.4
		}
	}
	return int(math.Ceil(width))
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// latexLabel names a table by its document's title and the start of its caption. Used counts the labels so far.
func latexLabel(title, caption string, used map[string]int) string {
	words := func(text string) []string {
		return strings.Fields(notInLabel.ReplaceAllString(strings.ToLower(text), " "))
	}
	start := words(caption)
	label := "tab:" + strings.Join(slices.Concat(words(title), start[:min(2, len(start))]), "-")
	used[label]++
	if used[label] > 1 {
		return fmt.Sprint(label, ":", used[label])
	}
	return label
}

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

// latexLines breaks a cell before each bracket and bound, and then wraps it.
func latexLines(cell string, width int) (lines []string) {
	for part := range strings.SplitSeq(strings.NewReplacer(" (", "\n(", ", up to", "\nup to").Replace(cell), "\n") {
		if figureInBrackets.MatchString(part) {
			lines = append(lines, part)
		} else {
			lines = append(lines, wrap(part, width)...)
		}
	}
	return lines
}

var figureInBrackets = regexp.MustCompile(`^(\([-+\d.,–to ]+\)|\* [-+\d., p]+)$`)

// latexCells returns the lines of each cell, the header's first, and the width of each column. With
// stacked, an interval goes under its figure, a long heading wraps, and so does a name, at nameWidth.
// The name of a group stays one cell.
func (t table) latexCells(stacked bool, nameWidth int) (rows [][][]string, widths []int) {
	widths = make([]int, len(t.header))
	for r, row := range slices.Concat([][]string{t.header}, t.rows) {
		if len(row) < len(t.header) {
			rows = append(rows, [][]string{wrap(row[0], latexPage/5)})
			continue
		}
		var cells [][]string
		for c, cell := range row {
			lines := []string{cell}
			if r == 0 && t.above != nil {
				lines = []string{t.above[c], cell}
			}
			if stacked && c <= t.words {
				lines = latexLines(strings.Join(lines, "\n"), nameWidth)
			} else if stacked {
				lines = latexLines(strings.Join(lines, "\n"), latexHeadingWidth)
			}
			cells = append(cells, lines)
			for _, line := range lines {
				widths[c] = max(widths[c], typesetWidth(line))
			}
		}
		rows = append(rows, cells)
	}
	return rows, widths
}

// latex keeps a table to one column of a two-column page if it can, and otherwise spans both.
func (t table) latex() string {
	fits := func(widths []int, space int) bool { return len(panels(widths, latexGap, space)) == 1 }
	rows, widths := t.latexCells(false, latexNameWidth)
	if !fits(widths, latexPage) {
		rows, widths = t.latexCells(true, latexNameWidth)
	}
	narrow, narrowWidths := t.latexCells(true, latexNarrowName)
	if !fits(widths, latexPage) && fits(narrowWidths, latexPage) {
		rows, widths = narrow, narrowWidths
	}
	begin, end := `\begin{table*}[!tp]`, `\end{table*}`
	if fits(widths, latexColumn) && !slices.ContainsFunc(t.rows, func(row []string) bool { return len(row) == 1 }) {
		begin, end = `\begin{table}[!htbp]`, `\end{table}`
	}
	lines := []string{
		begin, `\centering\footnotesize\setlength{\tabcolsep}{3pt}`,
		`\caption{` + escape.LaTeX(t.caption) + `}`, `\label{` + t.label + `}`,
	}
	for _, columns := range panels(widths, latexGap, latexPage) {
		alignment := ""
		for _, c := range columns {
			if c <= t.words {
				alignment += "l"
			} else {
				alignment += "r"
			}
		}
		lines = append(lines, `\smallskip`, `\begin{tabular}{@{}`+alignment+`@{}}`, `\toprule`, latexRow(rows[0], columns))
		for i, row := range rows[1:] {
			isGroup := len(row) < len(t.header)
			if i == 0 || isGroup {
				lines = append(lines, `\midrule`)
			}
			if isGroup {
				lines = append(lines, latexGroup(row[0], len(columns)))
			} else {
				lines = append(lines, latexRow(row, columns))
			}
		}
		lines = append(lines, `\bottomrule`, `\end{tabular}\par`)
	}
	return strings.Join(append(lines, end), "\n")
}

func latexGroup(name []string, columns int) string {
	lines := make([]string, len(name))
	for i, line := range name {
		lines[i] = fmt.Sprintf(`\multicolumn{%d}{@{}l@{}}{\textit{%s}} \\`, columns, escape.LaTeX(line))
	}
	return strings.Join(lines, "\n")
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
