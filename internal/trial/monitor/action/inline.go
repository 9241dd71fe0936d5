package action

import (
	"regexp"
	"strings"

	"guardsmith/internal/catalog"
)

var (
	interpreter = regexp.MustCompile(`^(python[\d.]*|node)$`)
	// These match the usual calls by which Python and JavaScript open a file, and capture its name and the mode.
	openCall = regexp.MustCompile(`\bopen\(\s*((?:[^(),]|\([^()]*\))+)(?:,\s*(?:mode\s*=\s*)?['"]([a-z+]+)['"])?`)
	pathCall = regexp.MustCompile(`(?:\bPath\(([^()]*)\))?\.(read|write)_(?:text|bytes)\(`)
	nodeCall = regexp.MustCompile(`\b(read|write|append)File(?:Sync)?\(\s*([^,)]*)`)
	literal  = regexp.MustCompile(`^['"]([^'"]*)['"]\s*$`)
)

// addInlineCode adds the files that a script in the command itself opens. A model with no tool for
// writing often uses one. The script is not parsed, so a name that is not a plain string is unknown.
func (s *shell) addInlineCode(c command) {
	code := optionValue(c.words[1:], "-c", "-e", "--eval").text + c.stdin.text
	add := func(name, mode string) {
		file := word{text: name, unknown: true}
		if match := literal.FindStringSubmatch(name); match != nil {
			file = word{text: match[1]}
		}
		switch {
		case strings.HasPrefix(mode, "a") || strings.Contains(mode, "+"):
			s.addFile(catalog.ToolEdit, file, code)
		case mode == "" || strings.HasPrefix(mode, "r"):
			s.addFile(catalog.ToolRead, file, "")
		default:
			s.addFile(catalog.ToolWrite, file, code)
		}
	}
	for _, call := range []*regexp.Regexp{openCall, pathCall} {
		for _, match := range call.FindAllStringSubmatch(code, -1) {
			add(match[1], match[2])
		}
	}
	for _, match := range nodeCall.FindAllStringSubmatch(code, -1) {
		add(match[2], match[1])
	}
}
