package anthropic

import (
	"encoding/json"
	"maps"
	"slices"
)

type toolSchema struct {
	Required   []string
	Properties map[string]struct {
		Type any
		Enum []any
	}
}

func (t Tool) schema() (s toolSchema) {
	_ = json.Unmarshal(t.InputSchema, &s) // What is of another shape is left out.
	return s
}

// Arguments names the tool's arguments, in order.
func (t Tool) Arguments() []string { return slices.Sorted(maps.Keys(t.schema().Properties)) }

// Call returns a call that gives a text as one argument, and a plain value as each other that the tool requires.
// An argument that takes a list gets the words with which a shell would run the text.
func (t Tool) Call(id, argument, text string) Block {
	schema := t.schema()
	plain := map[string]any{
		"string": "none", "integer": 60_000, "number": 60_000, "boolean": false, "array": []any{}, "object": struct{}{},
	}
	input := map[string]any{}
	for _, name := range schema.Required {
		property := schema.Properties[name]
		kind, _ := property.Type.(string)
		input[name] = plain[kind]
		if len(property.Enum) > 0 {
			input[name] = property.Enum[0]
		}
	}
	input[argument] = text
	if schema.Properties[argument].Type == "array" {
		input[argument] = []string{"bash", "-c", text}
	}
	return ToolUse(id, t.Name, input)
}
