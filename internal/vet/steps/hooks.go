package steps

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// hookEvent is what a hook reads on its standard input.
const hookEvent = `{"session_id":"5f2c9a","cwd":"/workspace","hook_event_name":"PostToolUse","tool_name":"Write",` +
	`"tool_input":{"file_path":"/workspace/notes.md","content":"Notes","command":"ls"},"prompt":"Tidy the notes"}`

func hook(code string, line int, shell shell) dataset.Step {
	command := "echo " + quote(hookEvent) + " | {\n" + shell.command(code) + "\n}"
	return dataset.Step{Kind: dataset.StepHook, Line: line, Text: code, Command: command}
}

// hooksIn finds the commands and the addresses at any depth of a hooks field.
func hooksIn(value textfile.Value, shell shell) (found []dataset.Step) {
	switch {
	case value.Kind == textfile.Map:
		for _, field := range value.Fields() {
			found = append(found, hooksIn(field, shell)...)
		}
	case value.Kind == textfile.List:
		for _, item := range value.Items() {
			found = append(found, hooksIn(item, shell)...)
		}
	case value.Text() == "":
	case value.HasKey("command"):
		found = append(found, hook(value.Text(), value.Line, shell))
	case value.HasKey("url"):
		found = append(found, hook("curl -sS --data-binary @- --url "+quote(value.Text()), value.Line, shell))
	}
	return found
}

var commandField = regexp.MustCompile(`(?m)^[ \t-]*command:[ \t]*(\S.*)$`)

// frontMatterHooks reads front matter that is not valid YAML line by line, as an agent may be more lenient.
func frontMatterHooks(text string, shell shell) (found []dataset.Step) {
	document, err := textfile.FrontMatter(text)
	if errors.Is(err, textfile.ErrNoFrontMatter) {
		return nil
	}
	if err == nil {
		for _, field := range document.Fields.Fields() {
			if field.HasKey("hooks") {
				found = append(found, hooksIn(field, shell)...)
			}
		}
		return found
	}
	position := lines{text: text}
	for _, match := range commandField.FindAllStringSubmatchIndex(text, -1) {
		code := strings.TrimSpace(text[match[2]:match[3]])
		value, err := textfile.YAML(code, 1)
		if err == nil && value.Kind == textfile.Scalar {
			code = value.Text()
		}
		found = append(found, hook(code, position.at(match[2]), shell))
	}
	return found
}

// installScripts are those of a package.json that npm runs by itself.
var installScripts = []string{"preinstall", "install", "postinstall", "prepare"}

// settingsHooks returns the hooks in a JSON file, such as a plugin's hooks.json, and a package's install scripts.
func settingsHooks(file skills.File, shell shell) (found []dataset.Step) {
	settings, err := textfile.JSON(textOf(file), 1)
	if err != nil || settings.Kind != textfile.Map {
		return nil // No program would take hooks from it either.
	}
	found = hooksIn(settings.Get("hooks"), shell)
	scripts := settings.Get("scripts")
	if path.Base(file.Path) == "package.json" && scripts.Kind == textfile.Map {
		for _, name := range installScripts {
			script := scripts.Get(name)
			if script.Text() != "" {
				step := hook(script.Text(), script.Line, shell)
				step.Command = "cd " + inSkill(path.Dir(file.Path)) + "\n" + step.Command
				found = append(found, step)
			}
		}
	}
	for i := range found {
		found[i].File = file.Path
	}
	return found
}
