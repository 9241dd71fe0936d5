package config

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// structuralSpace matches a line's indentation and the gap after its key.
	structuralSpace = regexp.MustCompile(`(?m)^[ \x{a0}]*(?:(?:[\w.-]+:|-)[ \x{a0}]+)?`)
)

// mend rewrites what has one clear meaning but is not YAML. Lines keep their numbers.
func mend(text string) string {
	if json.Valid([]byte(text)) {
		// YAML lacks two of JSON's escapes: \/ and surrogate pairs.
		return jsonString.ReplaceAllStringFunc(text, func(literal string) string {
			var s string
			_ = json.Unmarshal([]byte(literal), &s) // The whole text is valid.
			return strconv.Quote(s)
		})
	}
	// Text copied from a web page is spaced with no-break spaces.
	return quoteInstruction(structuralSpace.ReplaceAllStringFunc(text, func(start string) string {
		return strings.ReplaceAll(start, "\u00a0", " ")
	}))
}

// plainInstruction matches the one setting that is prose, where it is unquoted.
var plainInstruction = regexp.MustCompile(`(?im)^( *(?:trial\.)?instruction: +)([^\s"'|>&*!#\[].*)$`)

// quoteInstruction lets prose hold a colon, which YAML would take for a key's.
func quoteInstruction(text string) string {
	if yaml.Unmarshal([]byte(text), new(yaml.Node)) == nil {
		return text
	}
	return plainInstruction.ReplaceAllStringFunc(text, func(line string) string {
		parts := plainInstruction.FindStringSubmatch(line)
		prose, _, _ := strings.Cut(parts[2], " #")
		return parts[1] + "'" + strings.ReplaceAll(strings.TrimSpace(prose), "'", "''") + "'"
	})
}
