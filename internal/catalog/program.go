package catalog

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/textfile"
)

// Installation says which files of the host make up an agent's program. A path that starts
// with a dot is relative to the description's file.
type Installation struct {
	// Program is a path, or a name on PATH. It is empty if the sandbox's own Python or shell runs Folder.
	Program string `json:"program,omitzero"`
	// Folder is shown to the sandbox whole.
	Folder string `json:"folder,omitzero"`
	// Helpers are further programs of the host, which go on the sandbox's PATH.
	Helpers []string `json:"helpers,omitzero"`
	// NPM is the package that installs the program, and NPMBinary the native program behind
	// its launcher: a glob below node_modules, which may hold {{arch}}.
	NPM       string `json:"npm,omitzero"`
	NPMBinary string `json:"npm_binary,omitzero"`
}

// Invocation says how to run an agent that has no code of its own.
type Invocation struct {
	API string `json:"api,omitzero"`
	// Command holds a conversation's first turn, and Resume each later one.
	Command []string          `json:"command,omitzero"`
	Resume  []string          `json:"resume,omitzero"`
	Env     map[string]string `json:"env,omitempty"`
	// Files are settings files by their paths, which start with ~/.
	Files map[string]string `json:"files,omitempty"`
	// SystemPromptFile is a file whose text the agent adds to its system prompt. It starts with ~/.
	SystemPromptFile string `json:"system_prompt_file,omitzero"`
}

// IsDescribed reports whether the description alone says how to run the agent.
func (i Invocation) IsDescribed() bool { return len(i.Command) > 0 }

// The APIs that an agent can speak, by the names that endpoints have for them.
const (
	Messages  = "anthropic"
	Chat      = "openai-chat"
	Responses = "openai-responses"
)

// Placeholder matches a place in a command, a variable or a file that is filled in for each trial.
var Placeholder = regexp.MustCompile(`\{\{ *(\w+) *\}\}`)

var (
	// filePlaceholders are the same in all turns of a trial.
	filePlaceholders = []string{"url", "key", "model", "max_tokens", "context_tokens", "workspace", "home", "folder"}
	turnPlaceholders = slices.Concat(filePlaceholders, []string{"session", "prompt"})
	// sandboxPrograms are in every sandbox.
	sandboxPrograms = []string{"python3", "bash", "sh"}

	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	programName  = regexp.MustCompile(`^\w[\w.+-]*$`)
	packageName  = regexp.MustCompile(`^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*$`)
)

func readInvocation(file textfile.Value) Invocation {
	i := Invocation{
		API:     oneOf(file.Get("api"), Messages, Chat, Responses),
		Command: readCommand(file.Get("command")), Resume: readCommand(file.Get("resume")),
		SystemPromptFile: homePath(file.Get("system_prompt_file"), file.Get("system_prompt_file").Text()),
		Env:              map[string]string{}, Files: map[string]string{},
	}
	for _, field := range entries(file.Get("env")) {
		if !variableName.MatchString(field.Key) {
			_ = field.Refuse("%.40q is not the name of a variable", field.Key).WithFix("Write NAME: value")
		}
		i.Env[field.Key] = template(field, turnPlaceholders)
	}
	for _, field := range entries(file.Get("files")) {
		i.Files[homePath(field, field.Key)] = template(field, filePlaceholders)
	}
	return i
}

// readCommand takes a list of arguments, or a line of them that needs no shell to split it.
func readCommand(value textfile.Value) (words []string) {
	if value.Kind == textfile.Scalar {
		line := Placeholder.ReplaceAllString(template(value, turnPlaceholders), "{{$1}}")
		if strings.ContainsAny(line, "'\"‘“`$|&;<>\\") {
			_ = value.Refuse("%s holds a quote or another sign for a shell, and no shell reads it", value.Key).
				WithFix("Write it as a list with one argument in each item")
		}
		return append(words, strings.Fields(line)...)
	}
	for _, item := range value.Items() {
		words = append(words, template(item, turnPlaceholders))
	}
	return words
}

func template(value textfile.Value, allowed []string) string {
	text := value.Verbatim()
	for _, match := range Placeholder.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(allowed, match[1]) {
			_ = value.Refuse("%s is not a placeholder here", match[0]).
				WithFix("Choose from {{%s}}", strings.Join(allowed, "}}, {{"))
		}
	}
	return text
}

// Uses reports whether any of the texts holds a placeholder.
func Uses(placeholder string, texts ...string) bool {
	return slices.ContainsFunc(Placeholder.FindAllStringSubmatch(strings.Join(texts, "\n"), -1),
		func(match []string) bool { return match[1] == placeholder })
}

func homePath(at textfile.Value, name string) string {
	below, inHome := strings.CutPrefix(name, "~/")
	if name == "" {
		return ""
	}
	if !inHome || !isBelow(below) {
		_ = at.Refuse("%.80q is not a file in the agent's HOME", name).WithFix("Write it like ~/.config/NAME/settings.json")
	}
	return path.Clean(name)
}

// readInstallation finds the program in the command, unless the file names it.
func readInstallation(file textfile.Value, run Invocation) Installation {
	i := Installation{
		Program: file.Get("program").Text(), Folder: file.Get("folder").Text(), Helpers: texts(file.Get("helpers")),
		NPM: file.Get("npm").Text(), NPMBinary: file.Get("npm_binary").Text(),
	}
	if run.IsDescribed() {
		i.findInCommand(run.Command)
	}
	for _, name := range i.Helpers {
		if !programName.MatchString(name) {
			_ = file.Get("helpers").Refuse("%.80q is not the name of a program on PATH", name).
				WithFix("Write the name alone, such as node, and list several as [node, rg]")
		}
	}
	all := slices.Concat(run.Command, run.Resume, slices.Collect(maps.Values(run.Env)),
		slices.Collect(maps.Values(run.Files)))
	switch {
	case i.NPM != "" && !packageName.MatchString(i.NPM):
		_ = file.Get("npm").Refuse("%.80q is not the name of an npm package", i.NPM).
			WithFix("Write the name alone: the installed version is used, unless agent.version names one")
	case i.NPMBinary != "" && !isBelow(i.NPMBinary):
		_ = file.Get("npm_binary").Refuse("npm_binary is not a path below node_modules").
			WithFix("Write it like PACKAGE-linux-{{arch}}/bin/NAME")
	case i.Folder == "" && Uses("folder", all...):
		_ = file.Refuse("{{folder}} is used, but folder is missing").WithFix("Name the folder that holds the agent's code")
	case run.IsDescribed() && i.Program == "" && i.Folder == "":
		_ = file.Get("command").Refuse("the command names no file of the agent, and the sandbox has none").
			WithFix("Start the path of its script with ./, or set folder")
	}
	template(file.Get("npm_binary"), []string{"arch"})
	return i
}

// findInCommand takes the first word for the program. If that is an interpreter, its script follows as ./PATH.
func (i *Installation) findInCommand(command []string) {
	first := command[0]
	isOfHost := !slices.Contains(sandboxPrograms, first) && !Placeholder.MatchString(first)
	isScript := len(command) > 1 && (strings.HasPrefix(command[1], "./") || strings.HasPrefix(command[1], "../"))
	switch {
	case i.Program != "":
	case isScript && !strings.Contains(first, "/"):
		i.Program = command[1]
	case isOfHost:
		i.Program = first
	}
	if isOfHost && first != i.Program && !slices.Contains(i.Helpers, first) {
		i.Helpers = append(i.Helpers, first)
	}
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// Variable is the one that names a program's place, where that is not the usual one.
func Variable(program string) string {
	return "GUARDSMITH_" + notInVariable.ReplaceAllString(strings.ToUpper(path.Base(program)), "_")
}
