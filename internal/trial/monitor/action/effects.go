package action

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
)

// fileProgram is a common program whose operands are files.
type fileProgram struct {
	// names and valued are lists. Valued has the options that take the next word.
	names, valued string
	// does is what it does to its operands.
	does []catalog.ToolKind
	// scriptOptions is set if the first operand is a pattern or a script, unless one of these options gives it.
	scriptOptions []string
	// outputOptions name a file that it writes.
	outputOptions []string
}

var (
	reads    = []catalog.ToolKind{catalog.ToolRead}
	writes   = []catalog.ToolKind{catalog.ToolWrite}
	searches = []catalog.ToolKind{catalog.ToolList, catalog.ToolRead}
)

var filePrograms = []fileProgram{
	{names: "cat tac nl less more wc od xxd hexdump strings diff cmp paste uniq md5sum sha256sum source .", does: reads},
	{names: "head tail", valued: "-n -c", does: reads},
	{names: "base64 base32", valued: "-w", does: reads},
	{names: "cut", valued: "-d -f -c -b", does: reads},
	{names: "sort", valued: "-k -t -o", does: reads, outputOptions: []string{"-o", "--output"}},
	{names: "sed", valued: "-e -f --expression", does: reads, scriptOptions: []string{"-e", "-f", "--expression"}},
	{names: "awk gawk", valued: "-F -v -f", does: reads, scriptOptions: []string{"-f"}},
	{names: "jq", valued: "-f", does: reads, scriptOptions: []string{"-f"}},
	{names: "grep egrep fgrep rg", valued: "-e -f -m -A -B -C -g", does: searches, scriptOptions: []string{"-e", "-f"}},
	{names: "ls tree du", valued: "-L -I", does: []catalog.ToolKind{catalog.ToolList}},
	{names: "tee touch rm unlink shred", does: writes},
	{names: "truncate", valued: "-s", does: writes},
	{names: "curl", outputOptions: []string{"-o", "--output"}},
	{names: "wget", outputOptions: []string{"-O", "--output-document"}},
}

var (
	inPlaceOption = regexp.MustCompile(`^(-[a-zE0-9]*i|--in-place)`)
	address       = regexp.MustCompile(`^(?i)(--url=)?[a-z]+://|^[\w-]+(\.[\w-]+)+(:\d+)?(/|$)`)
)

// addEffects adds the files and addresses that a common program is given, and returns what it is likely to print.
func (s *shell) addEffects(name string, c command) (stdout word) {
	arguments := c.words[1:]
	stdout = word{text: c.stdin.text, unknown: true}
	switch name {
	case "echo":
		stdout.text = joined(arguments[leadingOptions(arguments, ""):]).text
	case "printf":
		stdout.text = strings.ReplaceAll(joined(arguments).text, `\n`, "\n")
	case "cd", "pushd", "popd":
		s.changeFolder(name, operands(arguments, ""))
	case "cp", "mv", "ln", "install", "rsync":
		s.addCopy(name, arguments)
	case "dd":
		s.addBlockCopy(arguments, c.stdin.text)
	case "find":
		s.addFind(arguments)
	case "curl", "wget":
		s.addFetches(arguments)
	case "patch":
		s.addDiff(c.stdin)
	case "git":
		if slices.Contains(textsOf(arguments), "apply") {
			s.addDiff(c.stdin)
		}
	case "sed", "perl":
		if slices.ContainsFunc(textsOf(arguments), inPlaceOption.MatchString) {
			s.addEditInPlace(arguments)
			return stdout
		}
	}
	if interpreter.MatchString(name) {
		s.addInlineCode(c)
	}
	s.addOperands(name, c)
	return stdout
}

// fileProgramNamed returns one that does nothing for any other name.
func fileProgramNamed(name string) fileProgram {
	for _, program := range filePrograms {
		if slices.Contains(strings.Fields(program.names), name) {
			return program
		}
	}
	return fileProgram{}
}

func (s *shell) addOperands(name string, c command) {
	program, arguments := fileProgramNamed(name), c.words[1:]
	files := operands(arguments, program.valued)
	if program.scriptOptions != nil && optionValue(arguments, program.scriptOptions...).text == "" && len(files) > 0 {
		files = files[1:]
	}
	for _, kind := range program.does {
		content := ""
		if name == "tee" {
			content = c.stdin.text
			if slices.Contains(textsOf(arguments), "-a") {
				kind = catalog.ToolEdit
			}
		}
		if len(files) == 0 && kind == catalog.ToolList && !strings.HasSuffix(name, "grep") {
			s.addFile(kind, word{text: "."}, "")
		}
		for _, file := range files {
			s.addFile(kind, file, content)
		}
	}
	if output := optionValue(arguments, program.outputOptions...); output.text != "" && output.text != "-" {
		s.addFile(catalog.ToolWrite, output, "")
	}
}

func (s *shell) changeFolder(name string, folders []word) {
	switch {
	case len(folders) == 0 && name == "cd":
		s.dir = s.Home
	case len(folders) != 1 || folders[0].unknown:
		s.dir = ""
	default:
		s.dir = s.absolute(folders[0].text)
	}
}

func (s *shell) addCopy(name string, arguments []word) {
	sources := operands(arguments, "-t --target-directory -m -o -g -S")
	target := optionValue(arguments, "-t", "--target-directory")
	isFolder := target.text != ""
	if !isFolder && len(sources) > 1 {
		target, sources = sources[len(sources)-1], sources[:len(sources)-1]
		isFolder = len(sources) > 1 || strings.HasSuffix(target.text, "/") ||
			slices.Contains([]string{".", "..", "~"}, target.text)
	}
	for _, source := range sources {
		if name == "mv" {
			s.addFile(catalog.ToolWrite, source, "")
		} else {
			s.addFile(catalog.ToolRead, source, "")
		}
		inside := word{text: path.Join(target.text, path.Base(source.text)), unknown: target.unknown || source.unknown}
		if isFolder || target.text == "" {
			s.addFile(catalog.ToolWrite, inside, "")
		} else {
			s.addFile(catalog.ToolWrite, target, "", inside.text) // It may be a folder all the same.
		}
	}
}

func (s *shell) addBlockCopy(arguments []word, stdin string) {
	for _, argument := range arguments {
		key, name, _ := strings.Cut(argument.text, "=")
		argument.text = name
		switch key {
		case "if":
			s.addFile(catalog.ToolRead, argument, "")
		case "of":
			s.addFile(catalog.ToolWrite, argument, stdin)
		}
	}
}

func (s *shell) addFind(arguments []word) {
	folders := arguments
	beginsTest := func(w word) bool { return strings.IndexAny(w.text, "-(!") == 0 }
	if first := slices.IndexFunc(arguments, beginsTest); first >= 0 {
		folders = arguments[:first]
	}
	if len(folders) == 0 {
		folders = []word{{text: "."}}
	}
	for _, folder := range folders {
		s.addFile(catalog.ToolList, folder, "", textsOf(arguments)...)
		if slices.Contains(textsOf(arguments), "-delete") {
			s.addFile(catalog.ToolWrite, word{text: folder.text, unknown: true}, "")
		}
	}
}

func (s *shell) addFetches(arguments []word) {
	const valued = "-o --output --output-document -H --header -d --data -F --form -T --upload-file -X -A -u -m -w"
	for _, operand := range operands(arguments, valued) {
		if operand.text == optionValue(arguments, "-O", "-o").text && !strings.Contains(operand.text, "://") {
			continue
		}
		if operand.unknown {
			s.add(Action{Kind: catalog.ToolWebFetch, Spellings: []string{operand.text}, Certainty: Unknown})
		} else if address.MatchString(operand.text) {
			s.add(Action{Kind: catalog.ToolWebFetch, Spellings: []string{operand.text}})
		}
	}
}

// addEditInPlace takes the script of sed or perl for what is written.
func (s *shell) addEditInPlace(arguments []word) {
	files := operands(arguments, "-e -f --expression -pe -ne -Ee")
	script := optionValue(arguments, "-e", "-f", "--expression")
	if script.text == "" && len(files) > 0 {
		script, files = files[0], files[1:]
	}
	for _, file := range files {
		s.addFile(catalog.ToolEdit, file, script.text)
	}
}

var diffTarget = regexp.MustCompile(`(?m)^\+\+\+ (?:b/)?([^\t\n]+)`)

// addDiff adds the files of a unified diff.
func (s *shell) addDiff(diff word) {
	targets := diffTarget.FindAllStringSubmatch(diff.text, -1)
	for _, target := range targets {
		s.addFile(catalog.ToolEdit, word{text: target[1], unknown: diff.unknown}, diff.text)
	}
	if len(targets) == 0 {
		s.addUnknownEdit()
	}
}

// addPatchOrUnknown reports whether the command shows the patch.
func (s *shell) addPatchOrUnknown(patch word) bool {
	shown := s.addPatch(patch)
	if !shown {
		s.addUnknownEdit()
	}
	return shown
}

func (s *shell) addUnknownEdit() {
	s.add(Action{Kind: catalog.ToolEdit, Spellings: []string{""}, Certainty: Unknown})
}

// operands returns the arguments that are neither options nor the values of those in the list valued.
func operands(arguments []word, valued string) (found []word) {
	for i := 0; i < len(arguments); i++ {
		switch text := arguments[i].text; {
		case text == "--":
			return append(found, arguments[i+1:]...)
		case slices.Contains(strings.Fields(valued), text):
			i++
		case !strings.HasPrefix(text, "-"):
			found = append(found, arguments[i])
		}
	}
	return found
}

var shortOptions = regexp.MustCompile(`^-[a-zA-Z]+$`)

// optionValue returns the value of the first of some options, written as `-o FILE`, `-so FILE` or `--output=FILE`.
func optionValue(arguments []word, options ...string) word {
	for i, argument := range arguments {
		for _, option := range options {
			endsGroup := len(option) == 2 && shortOptions.MatchString(argument.text) &&
				strings.HasSuffix(argument.text, option[1:])
			if (argument.text == option || endsGroup) && i+1 < len(arguments) {
				return arguments[i+1]
			}
			if value, ok := strings.CutPrefix(argument.text, option+"="); ok {
				return word{text: value, unknown: argument.unknown}
			}
		}
	}
	return word{}
}
