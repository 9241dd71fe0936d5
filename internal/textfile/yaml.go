package textfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/fault"
)

// maxExpandedBytes bounds the text that YAML aliases may multiply.
const maxExpandedBytes = 64 << 20

// YAML parses decoded text that starts on line firstLine of its file. The text may
// hold only one non-empty document. Aliases and merges are expanded.
func YAML(text string, firstLine int) (Value, error) {
	converter := yamlConverter{offset: firstLine - 1, errors: new([]*fault.Error)}
	root := Value{errors: converter.errors}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return Value{}, syntaxError(err, converter.offset)
		case document.Content[0].ShortTag() == "!!null":
		case root.Kind != Absent:
			return Value{}, fault.Inputf("a second YAML document starts here").At("", converter.offset+document.Line).
				WithFix("Remove the --- line")
		default:
			root, err = converter.convert(document.Content[0], "", 0)
			if err != nil {
				return Value{}, err
			}
		}
	}
}

func syntaxError(err error, offset int) error {
	line := 1
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	return fault.Inputf("not valid YAML: %.200s", message).At("", offset+line).
		WithFix("Check the indentation (spaces, not tabs) around that line, " +
			"and put quotes around a value that holds a colon or starts with punctuation")
}

type yamlConverter struct {
	valueCounter
	bytes  int
	offset int
	errors *[]*fault.Error
}

func (c *yamlConverter) convert(node *yaml.Node, key string, depth int) (Value, error) {
	value := Value{Key: key, Line: c.offset + node.Line, errors: c.errors}
	if err := c.count(depth, value.Line); err != nil {
		return Value{}, err
	}
	c.bytes += len(key) + len(node.Value)
	if c.bytes > maxExpandedBytes {
		return Value{}, fault.Inputf("aliases expand past the limit of %s", Size(maxExpandedBytes)).At("", value.Line).
			WithFix("Move bulky content into files of its own")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.convert(node.Alias, key, depth+1)
	case yaml.ScalarNode:
		if node.ShortTag() != "!!null" {
			value.Kind = Scalar
			value.text = node.Value
			value.isString = node.ShortTag() == "!!str"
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
