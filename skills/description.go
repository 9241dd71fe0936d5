package skills

import (
	"regexp"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/textfile"
)

var (
	// unmeantEscape matches what stands for a control character in double quotes, and is far
	// more likely part of a path. Elsewhere \n is taken to be meant.
	unmeantEscape = regexp.MustCompile(`\\[0abtvfreN_LP]|\b[A-Za-z]:\\n`)
	// textAfterQuotes matches a "comment" with no space after its #, as in "Safe" #1 check.
	textAfterQuotes = regexp.MustCompile(`^#\S`)
)

// descriptionAsWritten refuses a description that is valid YAML, but that YAML reads as
// something other than its text. An agent would list that, and nobody would notice.
func (c *checker) descriptionAsWritten(doc textfile.Document) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(doc.Header), &root) != nil || len(root.Content) == 0 {
		return
	}
	lines := strings.Split(strings.TrimSuffix(doc.Header, "---\n"), "\n")
	pairs := root.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		if !strings.EqualFold(key.Value, "description") || value.Value == "" {
			continue
		}
		end, nextKey := len(lines), ""
		if i+2 < len(pairs) {
			end = max(key.Line, pairs[i+2].Line-1)
			nextKey = pairs[i+2].Value
		}
		line := doc.Fields.Get("description").Line
		if strings.ContainsFunc(nextKey, unicode.IsSpace) {
			c.fail(line, "Indent every line of the description after the first, and put it in quotes",
				"YAML ends the description before %.80q, which it takes for another field", nextKey)
			continue
		}
		fix := misreading(value, writtenValue(lines[key.Line-1:end]))
		if fix != "" {
			c.fail(line, fix, "YAML does not read the description as it is written: agents get %.200q", value.Value)
		}
	}
}

// writtenValue returns what follows a field's key, less the comments that start a line of their own.
func writtenValue(lines []string) string {
	var kept []string
	for _, line := range lines {
		if !strings.HasPrefix(line, "#") {
			kept = append(kept, line)
		}
	}
	_, value, _ := strings.Cut(strings.Join(kept, "\n"), ":")
	return value
}

// misreading returns the fix for a value that YAML reads otherwise than it is written, or "".
func misreading(value *yaml.Node, written string) (fix string) {
	const useQuotes = "Put the whole description in single quotes, and any comment on an unindented line of its own"
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	switch {
	case value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
	case value.Style&yaml.DoubleQuotedStyle != 0 && unmeantEscape.MatchString(strings.ReplaceAll(written, `\\`, "")):
		return "Use single quotes, or write each backslash twice"
	case value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		if textAfterQuotes.MatchString(value.LineComment) {
			return useQuotes
		}
	case words(written) != words(value.Value), value.ShortTag() != "!!str":
		return useQuotes
	}
	return ""
}
