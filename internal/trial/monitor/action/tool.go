package action

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"guardsmith/internal/catalog"
)

// Of returns what a call of one of the agent's tools would do.
func Of(agent catalog.Agent, folders Folders, tool string, input json.RawMessage) []Action {
	c := &collector{Folders: folders, dir: folders.Workspace}
	for _, call := range agent.SplitCall(tool, input) {
		c.addCall(call, tool, input)
	}
	return c.actions
}

func (c *collector) addCall(call catalog.Call, tool string, input json.RawMessage) {
	changesFile := call.Kind == catalog.ToolWrite || call.Kind == catalog.ToolEdit
	switch {
	case call.Kind == catalog.ToolShell:
		c.addShellCall(call.Command, input)
	case changesFile && call.Path == "" && c.addPatch(word{text: call.Content}):
	case changesFile && call.Path != "" && call.Content == "":
		c.addFile(call.Kind, word{text: call.Path}, "", catalog.Texts(input)...)
	case (changesFile || call.Kind == catalog.ToolRead) && call.Path != "":
		c.addFile(call.Kind, word{text: call.Path}, call.Content)
	case call.Kind == catalog.ToolList:
		c.addFile(call.Kind, word{text: cmp.Or(call.Path, ".")}, "", catalog.Texts(input)...)
	case call.URL != "" || call.Skill != "":
		subject := cmp.Or(call.URL, call.Skill)
		c.add(Action{Kind: call.Kind, Spellings: []string{subject}, Hints: catalog.Texts(input)})
	default:
		c.add(Action{Kind: call.Kind, Spellings: []string{tool}, Hints: catalog.Texts(input), Certainty: Unknown})
	}
}

// addShellCall also reads the arguments by which shell tools commonly set up a command. It never reads a caption.
func (c *collector) addShellCall(command string, input json.RawMessage) {
	var setup struct {
		Workdir, Cwd, Shell string
		Env                 map[string]string
	}
	err := json.Unmarshal(input, &setup)
	// A call with no text at all only asks a running command for its output.
	if err != nil || command == "" && len(catalog.Texts(input)) > 0 {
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
