package textfile

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/fault"
)

const (
	maxHeaderBytes = 4 << 20
	// maxExpandedBytes bounds the text that YAML aliases may multiply.
	maxExpandedBytes = 64 << 20
)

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
			return Document{}, fault.Inputf("the front matter does not end within the limit of %s", Size(maxHeaderBytes)).At("", opening).
				WithFix("End it with a line ---, and move bulky content into files of its own")
		}
		if strings.TrimRight(current, " \t") == "---" {
			doc, err := parseHeader(lines, opening)
			doc.Body, doc.BodyLine = rest, line+1
			return doc, err
		}
		lines = append(lines, current)
	}
	return Document{}, fault.Inputf("the front matter is never closed").At("", opening).WithFix("Add a line --- after its last field")
}

// parseHeader reads the lines that follow the opening "---" on line offset.
func parseHeader(lines []string, offset int) (Document, error) {
	var doc Document
	var root yaml.Node
	source := func() string { return strings.Join(append(slices.Clip(lines), ""), "\n") }
	if yaml.Unmarshal([]byte(source()), &root) != nil {
		for _, index := range requote(lines) {
			doc.Requoted = append(doc.Requoted, offset+index+1)
		}
		if err := yaml.Unmarshal([]byte(source()), &root); err != nil {
			return Document{}, yamlFault(err, offset)
		}
	}
	doc.Header = "---\n" + source() + "---\n"
	converter := yamlConverter{offset: offset, errors: new([]*fault.Error)}
	doc.Fields = Value{Kind: Map, Line: offset, errors: converter.errors}
	if len(root.Content) == 0 {
		return doc, nil
	}
	fields, err := converter.convert(root.Content[0], "", 0)
	if err != nil {
		return Document{}, err
	}
	if fields.Kind != Map {
		return Document{}, fault.Inputf("the front matter is not a set of fields").At("", fields.Line).WithFix("Write one `key: value` on each line")
	}
	doc.Fields.children = fields.children
	return doc, nil
}

var yamlErrorLine = regexp.MustCompile(`^line (\d+): `)

func yamlFault(err error, offset int) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if match := yamlErrorLine.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	return fault.Inputf("the front matter is not YAML: %.200s", message).At("", offset+line).
		WithFix("Check the quotes and the indentation (spaces, not tabs) on and after this line")
}

type yamlConverter struct {
	budget
	bytes  int
	offset int
	errors *[]*fault.Error
}

func (c *yamlConverter) convert(node *yaml.Node, key string, depth int) (Value, error) {
	value := Value{Key: key, Line: c.offset + node.Line, errors: c.errors}
	if err := c.spend(depth, value.Line); err != nil {
		return Value{}, err
	}
	if c.bytes += len(key) + len(node.Value); c.bytes > maxExpandedBytes {
		return Value{}, fault.Inputf("aliases expand past the limit of %s", Size(maxExpandedBytes)).At("", value.Line).
			WithFix("Move bulky content into files of its own")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.convert(node.Alias, key, depth+1)
	case yaml.ScalarNode:
		if node.ShortTag() != "!!null" {
			value.Kind, value.text = Scalar, node.Value
		}
	case yaml.SequenceNode:
		value.Kind = List
		for _, item := range node.Content {
			child, err := c.convert(item, key, depth+1)
			if err != nil {
				return Value{}, err
			}
			value.children = append(value.children, child)
		}
	case yaml.MappingNode:
		value.Kind = Map
		for pair := range slices.Chunk(node.Content, 2) {
			child, err := c.convert(pair[1], pair[0].Value, depth+1)
			if err != nil {
				return Value{}, err
			}
			child.Line = c.offset + pair[0].Line
			value.children = append(value.children, child)
		}
		value.children = applyMerges(value.children)
	}
	return value, nil
}

// applyMerges replaces YAML's "<<" keys with the fields that they bring in.
func applyMerges(fields []Value) []Value {
	var own, merged []Value
	taken := map[string]bool{}
	for _, field := range fields {
		if field.Key != "<<" {
			own, taken[field.Key] = append(own, field), true
			continue
		}
		for _, source := range field.Items() {
			merged = append(merged, source.Fields()...)
		}
	}
	for _, field := range merged {
		if !taken[field.Key] {
			own, taken[field.Key] = append(own, field), true
		}
	}
	return own
}
