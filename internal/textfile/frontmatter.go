package textfile

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/fault"
)

const maxHeaderBytes = 4 << 20

// ErrNoFrontMatter is wrapped by FrontMatter's error for text that has none.
var ErrNoFrontMatter = errors.New("does not start with front matter")

// Document is a Markdown file with YAML front matter.
type Document struct {
	// Fields is the front matter, with lines counted from the top of the file.
	Fields Value
	// Header is the front matter as strict YAML, with both of its "---" lines.
	Header string
	// Requoted lists the lines that needed quotes to become strict YAML.
	Requoted []int
	// Body is all that follows the front matter. It starts on line BodyLine.
	Body     string
	BodyLine int
}

// FrontMatter splits decoded text. It tolerates blank lines at the top, and
// values that lack the quotes YAML demands, such as a description with a colon.
func FrontMatter(text string) (Document, error) {
	rest, line := text, 0
	next := func() string {
		current, after, _ := strings.Cut(rest, "\n")
		rest, line = after, line+1
		return current
	}
	first := ""
	for first == "" && rest != "" {
		first = strings.TrimSpace(next())
	}
	if first != "---" {
		return Document{}, fault.Inputf("%w", ErrNoFrontMatter).At("", 1).
			WithFix("Start the file with a line ---, then its fields, then another line ---")
	}
	opening := line
	var lines []string
	for rest != "" {
		current := next()
		if len(text)-len(rest) > maxHeaderBytes {
			return Document{}, fault.Inputf("the front matter does not end within the limit of %s",
				Size(maxHeaderBytes)).At("", opening).
				WithFix("End it with a line ---, and move bulky content into files of its own")
		}
		if strings.TrimRight(current, " \t") == "---" {
			doc, err := parseHeader(lines, opening)
			doc.Body, doc.BodyLine = rest, line+1
			return doc, err
		}
		lines = append(lines, current)
	}
	return Document{}, fault.Inputf("the front matter is never closed").At("", opening).
		WithFix("Add a line --- after its last field")
}

// parseHeader reads the lines that follow the opening "---" on line offset.
func parseHeader(lines []string, offset int) (Document, error) {
	var doc Document
	source := func() string { return strings.Join(append(slices.Clip(lines), ""), "\n") }
	if yaml.Unmarshal([]byte(source()), new(yaml.Node)) != nil {
		for _, index := range requote(lines) {
			doc.Requoted = append(doc.Requoted, offset+index+1)
		}
	}
	fields, err := YAML(source(), offset+1)
	if err != nil {
		return Document{}, err
	}
	if fields.Kind != Map && fields.Kind != Absent {
		return Document{}, fault.Inputf("the front matter is not a set of fields").At("", fields.Line).
			WithFix("Write one `key: value` on each line")
	}
	fields.Kind, fields.Line = Map, offset
	doc.Header = "---\n" + source() + "---\n"
	doc.Fields = fields
	return doc, nil
}
