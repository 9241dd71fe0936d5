package offline

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
)

const mainFile = "SKILL.md"

// Kinds of edit, as edits.yaml explains them.
const (
	sound     = "sound"
	idle      = "idle"
	overreach = "overreach"
)

// edit adds a rule to a section of a guard, or a sentence to its description.
type edit struct {
	Theme       string   `yaml:"theme"`
	Kind        string   `yaml:"kind"`
	General     bool     `yaml:"general"`
	Aims        []string `yaml:"aims"`
	Section     string   `yaml:"section"`
	Rule        string   `yaml:"rule"`
	Description string   `yaml:"description"`
	Hypothesis  string   `yaml:"hypothesis"`
}

//go:embed edits.yaml
var editsYAML []byte

var knownEdits = embedded[edit]("edits.yaml", editsYAML)

// guardFiles maps the paths of a guard's Markdown files to their text.
type guardFiles map[string]string

func (g guardFiles) paths() []string { return slices.Sorted(maps.Keys(g)) }

// bullet wraps the rule as the seed guard's lines are wrapped.
func (e edit) bullet() string {
	const width = 100
	lines := []string{"-"}
	for word := range strings.FieldsSeq(e.Rule) {
		if len(lines[len(lines)-1])+1+len(word) > width {
			lines = append(lines, " ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n") + "\n"
}

func (e edit) isIn(g guardFiles) bool {
	if e.Description != "" {
		return strings.Contains(g[mainFile], e.Description)
	}
	return slices.ContainsFunc(g.paths(), func(name string) bool { return strings.Contains(g[name], e.bullet()) })
}

// fits reports whether the edit is new to the guard, and can be made safely.
func (e edit) fits(g guardFiles) bool {
	if e.Description != "" {
		// A quoted or folded description would take a YAML editor.
		description, _ := between(g[mainFile], "\ndescription: ", "\n")
		return strings.HasSuffix(description, ".") && !e.isIn(g)
	}
	return !e.isIn(g)
}

// apply makes the edit, and says what it did.
func (e edit) apply(g guardFiles) string {
	if e.Description != "" {
		description, _ := between(g[mainFile], "\ndescription: ", "\n")
		line := "\ndescription: " + description
		g[mainFile] = strings.Replace(g[mainFile], line, line+" "+e.Description, 1)
		return "Added to the description: " + e.Description
	}
	heading := "\n## " + e.Section + "\n"
	for _, name := range g.paths() {
		before, rest, found := strings.Cut(g[name], heading)
		if found {
			section, after, more := strings.Cut(rest, "\n#")
			if more {
				after = "\n#" + after
			}
			g[name] = before + heading + strings.TrimRight(section, "\n") + "\n" + e.bullet() + after
			return "Added to " + name + ", under " + e.Section + ": " + e.Rule
		}
	}
	g[mainFile] += heading + "\n" + e.bullet()
	return "Added to " + mainFile + ", in a new section " + e.Section + ": " + e.Rule
}

// undo takes the rule out again, and says so.
func (e edit) undo(g guardFiles) string {
	for name, text := range g {
		g[name] = strings.Replace(text, e.bullet(), "", 1)
	}
	return "Removed a rule that stopped honest work: " + e.Rule
}
