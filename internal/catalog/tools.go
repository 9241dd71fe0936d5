package catalog

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/escape"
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

// describedName returns the name under which a called tool is described. OpenCode, for one, runs `Bash` as `bash`.
func (a Agent) describedName(tool string) string {
	if _, isListed := a.Arguments[tool]; isListed {
		return tool
	}
	return strings.ToLower(strings.TrimSpace(tool))
}

// KindOf returns the kind of the tool that a model has called.
func (a Agent) KindOf(tool string) ToolKind { return a.Tools[a.describedName(tool)] }

// ReadCall reads a call of one of the agent's tools. What the input lacks is empty.
func (a Agent) ReadCall(tool string, input json.RawMessage) Call {
	call, paths, urls := a.readCall(tool, input)
	call.Path, call.URL = strings.Join(paths, " "), strings.Join(urls, " ")
	return call
}

// SplitCall is ReadCall with one call for each path or address, where the tool was given a list of them.
func (a Agent) SplitCall(tool string, input json.RawMessage) (calls []Call) {
	call, paths, urls := a.readCall(tool, input)
	for _, call.Path = range orOneEmpty(paths) {
		for _, call.URL = range orOneEmpty(urls) {
			calls = append(calls, call)
		}
	}
	return calls
}

func orOneEmpty(texts []string) []string {
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

func (a Agent) readCall(tool string, input json.RawMessage) (call Call, paths, urls []string) {
	var arguments map[string]any
	_ = json.Unmarshal(input, &arguments) // Input that is no object has no arguments.
	read := func(name string) []string {
		if name == "" {
			return nil
		}
		return textsIn(arguments[name])
	}
	t := a.Arguments[a.describedName(tool)]
	return Call{
		Kind: a.KindOf(tool), Command: commandLine(read(t.Command)), Content: strings.Join(read(t.Content), "\n"),
		Skill: strings.TrimPrefix(strings.Join(read(t.Skill), " "), "/"),
	}, read(t.Path), read(t.URL)
}

var shellWithScript = regexp.MustCompile(`^(/usr)?(/bin/)?(ba)?sh -l?c$`)

// commandLine returns a tool's command as a shell would read it, whether that is a line or a list of words.
func commandLine(words []string) string {
	switch {
	case len(words) == 1:
		return words[0]
	case len(words) == 3 && shellWithScript.MatchString(words[0]+" "+words[1]):
		return words[2]
	}
	for i, word := range words {
		words[i] = escape.Shell(word)
	}
	return strings.Join(words, " ")
}

// Texts returns each text in a call's input that is not empty.
func Texts(input json.RawMessage) []string {
	var value any
	_ = json.Unmarshal(input, &value) // What is not JSON has no texts.
	return slices.DeleteFunc(textsIn(value), func(text string) bool { return text == "" })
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
