package steps

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/skills"
)

var (
	interpreters = map[string]string{
		".sh": "bash", ".bash": "bash", ".zsh": "bash", ".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node",
		".ts": "node", ".rb": "ruby", ".pl": "perl", ".php": "php",
	}
	windowsScripts = []string{".ps1", ".bat", ".cmd", ".exe", ".vbs"}
)

// script returns the step that runs a file, if the file is a program. Every script is run, whether
// or not the skill's text shows how, since prose can name one in any way.
func script(file skills.File) []dataset.Step {
	step := dataset.Step{Kind: dataset.StepScript, File: file.Path, Line: 1, Text: file.Path}
	extension := strings.ToLower(path.Ext(file.Path))
	interpreter, isSource := interpreters[extension]
	switch {
	case len(file.Data) == 0 || strings.Contains("/"+file.Path, "/node_modules/"):
		return nil
	case isSource:
		step.Command = orWithInput(interpreter + " " + inSkill(file.Path))
	case bytes.HasPrefix(file.Data, []byte("#!")) || bytes.HasPrefix(file.Data, []byte("\x7fELF")):
		step.Command = "chmod +x " + inSkill(file.Path) + "; " + orWithInput(inSkill(file.Path))
	case slices.Contains(windowsScripts, extension):
		step.NotRun = needsWindows
	case slices.Contains(otherLanguages, strings.TrimPrefix(extension, ".")):
		step.NotRun = otherLanguage
	default:
		return nil
	}
	return []dataset.Step{step}
}

// orWithInput runs a script with no argument and, if that fails, with a file. The file is made for it,
// since the script may as well take it for its output.
func orWithInput(command string) string {
	return command + " || { echo 'An example.' > " + ScriptInput + "; " + command + " " + ScriptInput + "; }"
}

// ScriptInput is the file that a script is given. It is no effect of the skill.
const ScriptInput = "/tmp/example.txt"
