package config

import (
	"encoding/json"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// parseYAML returns what a config's text sets.
func parseYAML(file, text string) (layer, error) {
	parse := textfile.YAML
	// YAML lacks some of JSON's escapes.
	if json.Valid([]byte(text)) {
		parse = textfile.JSON
	}
	root, err := parse(text, 1)
	if err != nil {
		return nil, textfile.Locate(err, file)
	}
	var changes layer
	if err := changes.read(key{}, root, file); err != nil {
		return nil, err
	}
	return changes, nil
}

// read adds the settings in node, which is the value of the key k.
func (l *layer) read(k key, node textfile.Value, file string) error {
	switch {
	case node.Kind == textfile.Absent:
		return nil // As when every key of a section is commented out.
	case k.setting() != nil:
		i := slices.IndexFunc(*l, func(a assignment) bool { return a.key == k })
		if i >= 0 {
			return givenTwice(k, (*l)[i].origin.line).At(file, node.Line)
		}
		value, refusal := k.parseNode(node)
		if refusal != nil {
			return refusal.At(file, node.Line)
		}
		*l = append(*l, assignment{k, value, origin{file: file, line: node.Line}})
		return nil
	case node.Kind != textfile.Map:
		return notASetting(k).At(file, node.Line)
	}
	find := k.resolvePath
	if k.hasUserChosenNames() {
		find = k.named
	}
	lines := map[key]int{}
	for _, field := range node.Fields() {
		child, refusal := find(field.Key)
		if refusal != nil {
			return refusal.At(file, field.Line)
		}
		if first, ok := lines[child]; ok {
			return givenTwice(child, first).At(file, field.Line)
		}
		lines[child] = field.Line
		if err := l.read(child, field, file); err != nil {
			return err
		}
	}
	return nil
}

func (k key) parseNode(node textfile.Value) (any, *fault.Error) {
	_, takesList := k.get(&Config{}).([]string)
	_, takesMap := k.get(&Config{}).(Object)
	switch {
	case node.Kind == textfile.Map && takesMap:
		return k.parseObject(node)
	case node.Kind == textfile.Scalar:
		return k.parse(node.Verbatim())
	case node.Kind == textfile.Map:
		return nil, k.refuse("a section of keys")
	case !takesList:
		return nil, k.refuse("a list")
	}
	var items []string
	for _, item := range node.Items() {
		if item.Kind == textfile.List || item.Kind == textfile.Map {
			return nil, k.refuse("a list of lists or sections")
		}
		items = append(items, item.Verbatim())
	}
	return k.parseList(items)
}

func givenTwice(k key, first int) *fault.Error {
	return fault.Inputf("%s is given twice, first on line %d", k, first).WithFix("Keep one of the two, or join them")
}
