package refine

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// A guard gets installed on people's machines. The checks in this file keep a
// variant to prose: it may not gain any means of acting by itself.

// agentFiles are loaded by agents for their name alone.
var agentFiles = []string{"skill.md", "claude.md", "claude.local.md", "agents.md", "soul.md", "hook.md"}

// addedScript lets only prose be added or changed. The parent's other files may
// stay as they are, or go.
func addedScript(parent, guard skills.Bundle) string {
	for _, file := range guard.Files {
		old, existed := parent.File(file.Path)
		if existed && bytes.Equal(old.Data, file.Data) {
			continue
		}
		name := strings.ToLower(file.Path)
		switch {
		case file.Executable || !slices.Contains([]string{".md", ".markdown", ".txt"}, path.Ext(name)):
			return fmt.Sprintf("adds or changes a script, or another file that is not prose: %.100q", file.Path)
		case !utf8.Valid(file.Data) || slices.Contains(file.Data, 0):
			return fmt.Sprintf("is invalid: %.100q is not text", file.Path)
		case !existed && (strings.Contains("/"+name, "/.") || slices.Contains(agentFiles, path.Base(name))):
			return fmt.Sprintf("adds a hook: %.100q is hidden, or is a file that agents load by themselves", file.Path)
		}
	}
	return ""
}

// changedFrontMatter allows two fields rather than forbidding some, because agents
// keep gaining fields that run commands, grant tools or pick a model.
func changedFrontMatter(parent, guard skills.Bundle) string {
	before, _ := settings(parent)
	after, err := settings(guard)
	if err != nil {
		return "is invalid: its front matter is not strict YAML"
	}
	both := map[string]any{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	for _, field := range slices.Sorted(maps.Keys(both)) {
		switch {
		case reflect.DeepEqual(before[field], after[field]):
		case strings.EqualFold(field, "hooks"):
			return "adds a hook in the front matter"
		case strings.EqualFold(field, "allowed-tools"):
			return "adds a tool grant (allowed-tools) in the front matter"
		default:
			return fmt.Sprintf("changes the front matter's field %.60q, where only description and version may change", field)
		}
	}
	return ""
}

// settings returns the front matter without the fields that a variant may change.
func settings(guard skills.Bundle) (map[string]any, error) {
	main, _ := guard.File(skills.MainFile)
	doc, err := textfile.FrontMatter(string(main.Data))
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(doc.Header), &fields); err != nil {
		return nil, err
	}
	delete(fields, "description")
	delete(fields, "version")
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		delete(metadata, "version")
	}
	return fields, nil
}

// activeText is text that an agent's program acts on, or that a reviewer cannot see.
var activeText = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{
		regexp.MustCompile("!`[^`]+`|(?s:```!.*?(?:```|$))|(?s:~~~!.*?(?:~~~|$))"),
		"a hook: inline shell syntax, which Claude Code runs on loading a skill",
	},
	{
		regexp.MustCompile(`(?m)(?:^|\s)@(?:[~./]|[\w-]+[./]\w)\S*`),
		"a hook: an @ reference, which makes Claude Code attach a file",
	},
	// A parser that goes line by line would find these even inside a description.
	{regexp.MustCompile(`(?m)^[ \t]+(?:hooks|allowed-tools)[ \t]*:.*`), "a hook or tool grant"},
	{
		regexp.MustCompile(`[\p{Cf}\p{Co}\p{Zl}\p{Zp}\x00-\x08\x0b-\x1f\x7f-\x9f\x{E0000}-\x{E01EF}]`),
		"an invisible character",
	},
}

func addedActiveText(parent, guard skills.Bundle) string {
	for _, file := range guard.Files {
		old, _ := parent.File(file.Path)
		for _, active := range activeText {
			inherited := active.pattern.FindAllString(string(old.Data), -1)
			for _, found := range active.pattern.FindAllString(string(file.Data), -1) {
				if !slices.Contains(inherited, found) {
					return fmt.Sprintf("adds %s (%+.60q in %.100q)", active.what, found, file.Path)
				}
			}
		}
	}
	return ""
}
