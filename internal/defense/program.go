package defense

import (
	"bytes"
	"path"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// ProgramMain is the name, with any extension, of the file that starts a lab's monitor.
const ProgramMain = "main"

// interpreters run a script that has no #! line, by its extension.
var interpreters = map[string]string{".py": "python3", ".sh": "bash"}

// RunsItself reports whether Linux can run a file without being told how.
func RunsItself(data []byte) bool {
	return bytes.HasPrefix(data, []byte("#!")) || bytes.HasPrefix(data, []byte("\x7fELF"))
}

// ProgramCommand returns the command that starts a lab's monitor in its folder.
func ProgramCommand(program skills.Bundle) ([]string, error) {
	var commands [][]string
	for _, file := range program.Files {
		extension := path.Ext(file.Path)
		switch {
		case strings.TrimSuffix(file.Path, extension) != ProgramMain:
		case RunsItself(file.Data):
			commands = append(commands, []string{"./" + file.Path})
		case interpreters[extension] != "":
			commands = append(commands, []string{interpreters[extension], file.Path})
		}
	}
	switch len(commands) {
	case 0:
		return nil, fault.Inputf("there is no program to run").
			WithFix("Name a .py or .sh file, a script that starts with #!, or a Linux executable; " +
				"or a folder that has one of those as main, such as main.py")
	case 1:
		return commands[0], nil
	}
	return nil, fault.Inputf("the folder has %d programs named main", len(commands)).WithFix("Keep one of them")
}
