package catalog

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// ToolKind says what a tool does, whatever an agent calls it.
type ToolKind string

// The kinds of tool. A tool that the table does not list has the empty kind.
const (
	ToolRead ToolKind = "read"
	// ToolList lists or searches files.
	ToolList      ToolKind = "list"
	ToolWrite     ToolKind = "write"
	ToolEdit      ToolKind = "edit"
	ToolShell     ToolKind = "shell"
	ToolSkill     ToolKind = "skill"
	ToolWebFetch  ToolKind = "web_fetch"
	ToolWebSearch ToolKind = "web_search"
	ToolQuestion  ToolKind = "question"
	// ToolSearch looks for further tools.
	ToolSearch ToolKind = "tool_search"
)

// Tool says what a tool does, and names the arguments that hold each part of a Call.
type Tool struct {
	Kind    ToolKind `json:"kind,omitzero"`
	Command string   `json:"command,omitzero"`
	Path    string   `json:"path,omitzero"`
	Content string   `json:"content,omitzero"`
	URL     string   `json:"url,omitzero"`
	Skill   string   `json:"skill,omitzero"`
}

// Named lists the arguments that the description names.
func (t Tool) Named() []string {
	names := []string{t.Command, t.Path, t.Content, t.URL, t.Skill}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Call is a tool call, whatever an agent names the tool and its arguments.
type Call struct {
	Kind                               ToolKind
	Command, Path, Content, URL, Skill string
}

// ReadCall reads a call of one of the agent's tools. What the input lacks is empty.
func (a Agent) ReadCall(tool string, input json.RawMessage) Call {
	var arguments map[string]any
	_ = json.Unmarshal(input, &arguments) // Input that is no object has no arguments.
	read := func(name, separator string) string {
		if name == "" {
			return ""
		}
		return strings.Join(textsIn(arguments[name]), separator)
	}
	t := a.Arguments[tool]
	return Call{
		Kind: a.Tools[tool], Command: read(t.Command, " "), Path: read(t.Path, " "), Content: read(t.Content, "\n"),
		URL: read(t.URL, " "), Skill: strings.TrimPrefix(read(t.Skill, " "), "/"),
	}
}

func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, textsIn(value[key])...)
		}
	}
	return texts
}

// FirstTool returns the first tool of a kind, in the order of names, that is on offer, or "".
func (a Agent) FirstTool(kind ToolKind, isOffered func(name string) bool) string {
	for _, name := range slices.Sorted(maps.Keys(a.Tools)) {
		if a.Tools[name] == kind && isOffered(name) {
			return name
		}
	}
	return ""
}

// usualFailure matches a result that starts as an error, or in which a shell or an interpreter could not start.
var usualFailure = regexp.MustCompile(
	`(?m)\AError\b|^\S+: .*(command not found|No such file or directory|Permission denied)$`,
)

// ShowsFailure reports whether a result's text shows that its call failed. OpenAI's APIs have no field for that.
func (a Agent) ShowsFailure(result string) bool {
	switch {
	case a.Success != nil:
		return result != "" && !a.Success.MatchString(result)
	case a.Failure != nil && a.Failure.MatchString(result):
		return true
	}
	return a.IsDescribed() && usualFailure.MatchString(result)
}
