package config

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/fault"
)

// The walk follows the table of settings, so only merges can nest deeper than it,
// and only aliases can make it longer than the file.
const (
	maxMergeDepth = 16
	maxValues     = 10_000
)

// parseYAML returns what a config's text sets.
func parseYAML(file, text string) (layer, error) {
	root, err := decodeDocument(file, mend(text))
	if err != nil || root == nil {
		return nil, err
	}
	w := walker{file: file}
	if err := w.value(key{}, root, root.Line); err != nil {
		return nil, err
	}
	return w.changes, nil
}

// decodeDocument returns the one document that is not empty, or nil.
func decodeDocument(file, text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(file, text, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fault.Inputf("a second YAML document starts here").At(file, document.Line).WithFix("Remove the --- line")
		default:
			root = document.Content[0]
		}
	}
}

var (
	yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`)
)

func syntaxError(file, text string, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	if at := tabIndent.FindStringIndex(text); at != nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return fault.Inputf("this line is indented with a tab, which YAML forbids").
			At(file, 1+strings.Count(text[:at[0]], "\n")).WithFix("Indent with spaces")
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return fault.Inputf("the config is inside a Markdown code fence").At(file, 1).WithFix("Remove the lines of backticks")
	}
	return fault.Inputf("not valid YAML: %.200s", parts[2]).At(file, line).
		WithFix("Check the indentation around that line, and put quotes around a value that holds a colon or starts with punctuation")
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// walker turns a document into assignments.
type walker struct {
	file    string
	changes layer
	values  int
	merges  int
}

func (w *walker) fail(line int, err *fault.Error) error { return err.At(w.file, line) }

// follow resolves an alias, and counts the value against the limit.
func (w *walker) follow(node *yaml.Node) (*yaml.Node, error) {
	if w.values++; w.values > maxValues || w.merges > maxMergeDepth {
		return nil, w.fail(node.Line, fault.Inputf("the config expands to more than %d values or %d nested merges", maxValues, maxMergeDepth).
			WithFix("Write the settings out without aliases"))
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias, nil
	}
	return node, nil
}

// value reads what stands after the key k, which is on the given line.
func (w *walker) value(k key, node *yaml.Node, line int) error {
	node, err := w.follow(node)
	switch {
	case err != nil:
		return err
	case isNull(node):
		return nil // As when every key of a section is commented out.
	case k.setting() != nil:
		return w.setting(k, node, line)
	case node.Kind != yaml.MappingNode:
		return w.fail(line, notASetting(k))
	default:
		return w.section(k, node)
	}
}

func (w *walker) section(section key, mapping *yaml.Node) error {
	lines := map[key]int{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		line := pair[0].Line
		word, err := w.follow(pair[0])
		if err != nil {
			return err
		}
		if word.Tag == "!!merge" {
			merged = append(merged, pair[1])
			continue
		}
		find := section.descend
		if section.holdsNames() {
			find = section.named
		}
		k, refusal := find(word.Value)
		if refusal != nil {
			return w.fail(line, refusal)
		}
		if first, ok := lines[k]; ok {
			return w.duplicate(k, first, line)
		}
		lines[k] = line
		if err := w.value(k, pair[1], line); err != nil {
			return err
		}
	}
	return w.merge(section, merged)
}

// merge reads the values of `<<` keys, which yield to what is already set.
func (w *walker) merge(section key, sources []*yaml.Node) error {
	w.merges++
	defer func() { w.merges-- }()
	for _, source := range sources {
		list := []*yaml.Node{source}
		if source.Kind == yaml.SequenceNode {
			list = source.Content
		}
		for _, node := range list {
			if err := w.value(section, node, node.Line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) setting(k key, node *yaml.Node, line int) error {
	if i := slices.IndexFunc(w.changes, func(a assignment) bool { return a.key == k }); i >= 0 {
		if w.merges > 0 {
			return nil
		}
		return w.duplicate(k, w.changes[i].origin.line, line)
	}
	var value any
	var refusal *fault.Error
	_, takesList := k.get(&Config{}).([]string)
	switch {
	case node.Kind == yaml.ScalarNode:
		value, refusal = k.parse(node.Value)
	case node.Kind == yaml.SequenceNode && takesList:
		items, err := w.items(k, node)
		if err != nil {
			return err
		}
		value, refusal = k.parseList(items)
	case node.Kind == yaml.SequenceNode:
		refusal = k.refuse("a list")
	default:
		refusal = k.refuse("a section of keys")
	}
	if refusal != nil {
		return w.fail(line, refusal)
	}
	w.changes = append(w.changes, assignment{k, value, origin{file: w.file, line: line}})
	return nil
}

func (w *walker) items(k key, list *yaml.Node) ([]string, error) {
	var items []string
	for _, node := range list.Content {
		item, err := w.follow(node)
		switch {
		case err != nil:
			return nil, err
		case item.Kind != yaml.ScalarNode:
			return nil, w.fail(node.Line, k.refuse("a list of lists or sections"))
		case !isNull(item):
			items = append(items, item.Value)
		}
	}
	return items, nil
}

func (w *walker) duplicate(k key, first, line int) error {
	return w.fail(line, fault.Inputf("%s is given twice, first on line %d", k, first).WithFix("Keep one of the two, or join them"))
}
