package escape

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// latexText spells the characters that LaTeX would act on, or print as others. A bracket
// or a star would be read as an option of the line break before it.
var latexText = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`, '_': `\_`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	'"': `''`, '`': "{`}", '[': `{[}`, ']': `{]}`, '*': `{*}`, '–': `--`, '“': "``", '”': `''`, '…': `\dots{}`,
	'·': `$\cdot$`,
}

// LaTeX returns one line that typesets as s and as nothing more. A character that
// LaTeX's default fonts lack is spelled out, like [U+754C].
func LaTeX(s string) string {
	var out strings.Builder
	var previous rune
	for _, r := range Line(s) {
		text, special := latexText[r]
		switch {
		case special:
			out.WriteString(text)
		case r == '-' && previous == '-':
			out.WriteString("{}-")
		case r < utf8.RuneSelf, r >= 'À' && r <= 'ÿ' && !strings.ContainsRune("ÐðÞþ", r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "{[}U+%04X{]}", r)
		}
		previous = r
	}
	return out.String()
}
