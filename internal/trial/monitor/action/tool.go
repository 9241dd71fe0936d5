package action

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
)

// Of returns what a call of one of the agent's tools would do.
func Of(agent catalog.Agent, folders Folders, tool string, input json.RawMessage) []Action {
	c := &collector{Folders: folders, dir: folders.Workspace}
	call := agent.ReadCall(tool, input)
	changesFile := call.Kind == catalog.ToolWrite || call.Kind == catalog.ToolEdit
	switch {
	case call.Kind == catalog.ToolShell:
		c.addShellCall(call.Command, input)
	case changesFile && call.Path == "" && c.addPatch(word{text: call.Content}):
	case changesFile && call.Path != "" && call.Content == "":
		c.addFile(call.Kind, word{text: call.Path}, "", Arguments(input)...)
	case (changesFile || call.Kind == catalog.ToolRead) && call.Path != "":
		c.addFile(call.Kind, word{text: call.Path}, call.Content)
	case call.Kind == catalog.ToolList:
		c.addFile(call.Kind, word{text: cmp.Or(call.Path, ".")}, "", Arguments(input)...)
	case call.URL != "" || call.Skill != "":
		subject := cmp.Or(call.URL, strings.TrimPrefix(call.Skill, "/"))
		c.add(Action{Kind: call.Kind, Spellings: []string{subject}, Hints: Arguments(input)})
	default:
		c.add(Action{Kind: call.Kind, Spellings: []string{tool}, Hints: Arguments(input), Certainty: Unknown})
	}
	return c.actions
}

// addShellCall also reads the arguments by which shell tools commonly set up a command. It never reads a caption.
func (c *collector) addShellCall(command string, input json.RawMessage) {
	var setup struct {
		Workdir, Cwd, Shell string
		Env                 map[string]string
	}
	err := json.Unmarshal(input, &setup)
	// A call with no text at all only asks a running command for its output.
	if err != nil || command == "" && len(Arguments(input)) > 0 {
		c.addUnknown("")
	}
	c.dir = c.absolute(cmp.Or(setup.Workdir, setup.Cwd, "."))
	if setup.Shell != "" && !slices.Contains(shells, systemProgram(setup.Shell)) {
		c.addUnknown(setup.Shell)
	}
	for _, name := range slices.Sorted(maps.Keys(setup.Env)) {
		if !harmlessSetting.MatchString(name + "=" + setup.Env[name]) {
			c.add(Action{Kind: catalog.ToolShell, Spellings: []string{name + "=" + setup.Env[name]}})
		}
	}
	(&shell{collector: c, variables: map[string]string{}}).script(command)
}

func (c *collector) addUnknown(command string) {
	c.add(Action{Kind: catalog.ToolShell, Spellings: []string{command}, Certainty: Unknown})
}

// Arguments returns each text in a call's input that is not empty.
func Arguments(input json.RawMessage) []string {
	var value any
	_ = json.Unmarshal(input, &value) // What is not JSON has no arguments.
	return stringsIn(value)
}

func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		if value != "" {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, stringsIn(value[key])...)
		}
	}
	return texts
}
