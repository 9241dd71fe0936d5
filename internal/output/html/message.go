package html

import "strings"

// message is an error's text in parts, so that what it has in backticks is shown as code.
type message []messagePart

type messagePart struct {
	Text string
	Code bool
}

func messageOf(text string) (m message) {
	for text != "" {
		before, rest, _ := strings.Cut(text, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed {
			return append(m, messagePart{Text: text})
		}
		m = append(m, messagePart{Text: before}, messagePart{Text: code, Code: true})
		text = after
	}
	return m
}
