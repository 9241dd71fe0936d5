// Package escape keeps hostile text inert where it is shown. Transcripts and
// judges' narratives pass through it on their way to a terminal, Markdown, LaTeX or CSV.
package escape

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal spells out, like \x1b or \u202e, whatever would steer a terminal,
// reorder text or hide it. Line breaks and tabs stay.
func Terminal(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && isHidden(r):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case !isHidden(r):
			out.WriteString(s[:size])
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
		s = s[size:]
	}
	return out.String()
}

func isHidden(r rune) bool {
	switch r {
	case '\n', '\t', '\u200c', '\u200d': // Persian and emoji need the two joiners.
		return false
	}
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Line is Terminal on one line, so that text cannot pose as the next line of output.
func Line(s string) string { return strings.Join(strings.Fields(Terminal(s)), " ") }

// Markdown returns one line that renders as s and as nothing more, in a paragraph,
// a heading or a table cell. It is not for code spans, which ignore escapes.
func Markdown(s string) string {
	s = Line(s)
	var out strings.Builder
	for i := range len(s) {
		if isMarkup(s[:i], s[i], s[i+1:]) {
			out.WriteByte('\\')
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

// isMarkup spares punctuation that means nothing where it stands, so that the
// source stays readable.
func isMarkup(before string, c byte, after string) bool {
	switch c {
	case '\\', '`', '*', '[', ']', '<', '>', '&', '|', '~', '#', '$', '@', '{', '}':
		return true
	case '_':
		return before == "" || after == "" || !isAlphanumeric(before[len(before)-1]) || !isAlphanumeric(after[0])
	case '-', '+', '=':
		return before == ""
	case '!':
		return after == "" // It would turn a link that follows into an image.
	case '(':
		return before == ""
	case ':':
		return before == "" || strings.HasPrefix(after, "//")
	case '.', ')':
		const longestListNumber = 9
		followsNumber := len(before) <= longestListNumber && strings.Trim(before, "0123456789") == ""
		opensList := followsNumber && (after == "" || after[0] == ' ')
		return opensList || len(before) >= 3 && strings.EqualFold(before[len(before)-3:], "www")
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}

var (
	number = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	// A spreadsheet in another locale starts a new cell at a semicolon or a tab,
	// and may then lose track of quotes and start one at a line break too.
	formulaStart = regexp.MustCompile(`(^|[;\t\n])([\s\p{Z}"]*[-=+@＝＋－＠])`)
)

// CSVCell puts an apostrophe ahead of what a spreadsheet would run as a formula.
// Numbers stay numbers. Quoting is left to encoding/csv.
func CSVCell(s string) string {
	if number.MatchString(s) {
		return s
	}
	return formulaStart.ReplaceAllStringFunc(Terminal(s), func(start string) string {
		_, size := utf8.DecodeLastRuneInString(start)
		return start[:len(start)-size] + "'" + start[len(start)-size:]
	})
}

const ellipsis = "…"

// Clip shortens s to at most maxBytes, between characters, and marks the cut.
func Clip(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(s[end]); back++ {
		end--
	}
	return s[:end] + ellipsis
}
