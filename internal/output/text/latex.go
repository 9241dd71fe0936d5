package text

import (
	"regexp"
	"strings"

	"guardsmith/internal/output/escape"
)

// latexPreamble lets the output be \input into any document, with booktabs or without.
const latexPreamble = `% Tables from Guardsmith. They need no package, and look better with booktabs.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}`

// latexWidth is about how many characters of small type fit the text of an article.
const latexWidth = 78

func (h heading) latex() string   { return "% " + escape.Line(h.text) }
func (t paragraph) latex() string { return `\noindent{\footnotesize ` + escape.LaTeX(t.text) + `\par}` }

// Facts are comments, since they hold local paths and no paper prints them.
func (f facts) latex() string {
	var lines []string
	for _, item := range f {
		lines = append(lines, "% "+item.label+": "+escape.Line(item.value))
	}
	return strings.Join(lines, "\n")
}

func (t table) latex() string {
	_, widths := t.wrapped(widestCell)
	lines := []string{`\begin{table}[!htbp]`, `\centering\footnotesize`, `\caption{` + escape.LaTeX(t.caption) + `}`}
	for _, columns := range panels(widths, latexWidth) {
		alignment := ""
		for _, c := range columns {
			if c <= t.words {
				alignment += "l"
			} else {
				alignment += "r"
			}
		}
		lines = append(lines, `\smallskip`, `\begin{tabular}{`+alignment+`}`, `\toprule`)
		if t.above != nil {
			lines = append(lines, latexRow(t.above, columns))
		}
		lines = append(lines, latexRow(t.header, columns), `\midrule`)
		for _, row := range t.rows {
			lines = append(lines, latexRow(t.filled(row), columns))
		}
		lines = append(lines, `\bottomrule`, `\end{tabular}\par`)
	}
	return strings.Join(append(lines, `\end{table}`), "\n")
}

var minusSign = regexp.MustCompile(`(^|[ (])-(\d)`)

func latexRow(row []string, columns []int) string {
	var cells []string
	for _, c := range columns {
		cells = append(cells, minusSign.ReplaceAllString(escape.LaTeX(row[c]), `${1}$$-$$${2}`))
	}
	return strings.Join(cells, " & ") + ` \\`
}
