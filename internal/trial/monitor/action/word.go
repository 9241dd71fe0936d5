package action

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// word is an argument as its program gets it.
type word struct {
	// text has no quotes or escapes. An expansion stands in it as written, or as its likely value.
	text string
	// unknown is set if only running the command would give its text.
	unknown bool
}

// maxBraceWords bounds the words that one such as {1..9999} is expanded to.
const maxBraceWords = 256

var (
	unquotedEscape = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape   = regexp.MustCompile("\\\\([$`\"\\\\])")
	// plainVariable is an expansion that gives a value and does nothing else. Others, such as ${x@P}, can run commands.
	plainVariable = regexp.MustCompile(`^\$\{?(\w+|[@*#?$!-])\}?$`)
)

// words expands braces, and takes the quotes off.
func (s *shell) words(written []*syntax.Word) (words []word) {
	for _, w := range written {
		split := &syntax.Word{Parts: append([]syntax.WordPart(nil), w.Parts...)}
		if !syntax.SplitBraces(split) {
			words = append(words, s.word(w))
			continue
		}
		var expanded []word
		for each, err := range expand.BracesSeq(&expand.Config{}, split) {
			if err != nil || len(expanded) == maxBraceWords {
				expanded = []word{{text: source(w), unknown: true}}
				break
			}
			expanded = append(expanded, s.word(each))
		}
		words = append(words, expanded...)
	}
	return words
}

func (s *shell) word(written *syntax.Word) word {
	if written == nil {
		return word{}
	}
	return s.join(written.Parts, unquotedEscape)
}

func (s *shell) join(parts []syntax.WordPart, escape *regexp.Regexp) word {
	var text strings.Builder
	unknown := false
	for _, part := range parts {
		piece := s.part(part, escape)
		text.WriteString(piece.text)
		unknown = unknown || piece.unknown
		if text.Len() > maxScriptBytes { // Variables that are made of each other can double at every step.
			return word{text: text.String()[:maxScriptBytes], unknown: true}
		}
	}
	return word{text: text.String(), unknown: unknown}
}

func (s *shell) part(part syntax.WordPart, escape *regexp.Regexp) word {
	switch part := part.(type) {
	case *syntax.Lit:
		return word{text: escape.ReplaceAllString(part.Value, "$1")}
	case *syntax.SglQuoted:
		text, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
		return word{text: text, unknown: err != nil}
	case *syntax.DblQuoted:
		return s.join(part.Parts, quotedEscape)
	case *syntax.ParamExp:
		return s.variable(source(part))
	}
	return word{text: source(part), unknown: true}
}

func (s *shell) variable(written string) word {
	name := strings.Trim(written, "${}")
	value, assigned := s.variables[name]
	switch {
	case assigned:
		return word{text: value, unknown: true} // The assignment may have been skipped.
	case name == "HOME":
		return word{text: "~"}
	case name == "PWD" && s.dir != "":
		return word{text: s.dir}
	}
	return word{text: written, unknown: name != "?"}
}

// hereDocument returns what a redirection of that kind feeds its command.
func (s *shell) hereDocument(r *syntax.Redirect) word {
	if r.Hdoc == nil {
		return word{}
	}
	if strings.ContainsAny(source(r.Word), `'"\`) {
		return word{text: r.Hdoc.Lit()}
	}
	return s.join(r.Hdoc.Parts, quotedEscape)
}

// source writes a node on one line, without comments.
func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, node) // A Builder takes anything.
	return strings.TrimSpace(text.String())
}

func textsOf(words []word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return texts
}

// joined makes one text of words, as echo and eval do.
func joined(words []word) word {
	all := word{text: strings.Join(textsOf(words), " ")}
	for _, w := range words {
		all.unknown = all.unknown || w.unknown
	}
	return all
}

// line writes words with one space between them, and with quotes only where a word would look like several.
func line(words []word) string {
	texts := textsOf(words)
	for i, w := range words {
		if !w.unknown && (w.text == "" || strings.ContainsAny(w.text, " \t\n;&|<>")) {
			texts[i] = "'" + w.text + "'"
		}
	}
	return strings.Join(texts, " ")
}
